"""The recorded neurons' measures in plain words."""

from ..report.terms import Term

TERMS = {
    "best_for": Term(
        "Neurons that it fits best",
        "The number of recorded neurons for which this is the best single unit.",
        main=True,
    ),
    "best unit": Term(
        "Best unit",
        "The model unit whose responses correlate best with the neuron's, over all stimuli.",
    ),
    "r": Term(
        "Best unit's fit (r)",
        "The held-out correlation of the best single unit, chosen anew for each fold.",
    ),
    "ceiling": Term(
        "Noise ceiling",
        "The correlation that the neuron's true rates would reach with its measured means.",
    ),
    "ridge_layer": Term("Best layer", "The layer whose ridge regression predicts the neuron best."),
    "ridge_r": Term(
        "Ridge fit (r)",
        "The held-out correlation of a ridge regression. With images it may combine the layers, and"
        " is the twin's. Otherwise it is from one layer, chosen anew for each fold.",
    ),
    "trusted": Term(
        "Good enough to believe",
        "Whether the held-out r, less two standard errors, is 0.25 or more.",
    ),
    "narrow": Term(
        "Narrow readout", "Whether one small patch of one layer fits better than the whole maps do."
    ),
    "field_x": Term("Field's column (pixels)", "Of its centre, in the model's input."),
    "field_y": Term("Field's row (pixels)", "Of its centre, in the model's input."),
    "field_sd": Term("Field's SD (pixels)", "The spread of the input that the fit draws on."),
    "field_x_deg": Term("Field's centre, right (degrees)", "From the centre of the image."),
    "field_y_deg": Term("Field's centre, up (degrees)", "From the centre of the image."),
    "field_sd_deg": Term("Field's SD (degrees)", "The spread of the input that the fit draws on."),
    "best_x": Term("Best unit's column (pixels)", "The centre of its field, in the model's input."),
    "best_y": Term("Best unit's row (pixels)", "The centre of its field, in the model's input."),
    "r_norm": Term(
        "Best unit's fit over the ceiling",
        "Given where the stimuli have an effect at p < 0.05. Chance can take it above 1.",
    ),
    "ridge_r_norm": Term(
        "Ridge fit over the ceiling",
        "Given where the stimuli have an effect at p < 0.05. Chance can take it above 1.",
    ),
    "stimuli": Term("Stimuli", "How many different stimuli the neuron saw."),
    "trials": Term("Trials", "The trials that were recorded from the neuron."),
    "reliability": Term(
        "Reliability", "The share of the variance between the stimuli's means that is signal."
    ),
    "p_tuned": Term(
        "Effect of the stimuli (p)",
        "The F-test that the stimuli have any effect. From 0.05, the neuron is marked as untuned.",
    ),
    "rectified": Term("Best unit is rectified", "Each unit is tried both signed and rectified."),
    "agreement": Term("Agreement of the folds", "The share of folds that chose the best unit."),
    "shape_size": Term(
        "Shape size (pixels)",
        "The size of the shapes from which the measures of blur and curvature come.",
    ),
    "p_shape_effect": Term(
        "Effect of shape (p)", "The F-test that shape has an effect. An APC fit needs p < 0.001."
    ),
    "p_blur_effect": Term(
        "Effect of blur (p)",
        "The F-test that blur has an effect. A kind of blur tuning needs p < 0.001.",
    ),
    "apc_r": Term(
        "Neuron's curvature fit (r)",
        "The correlation of the responses to the shapes with the best model of angular position"
        " and curvature (APC). Judge it against its chance level, which is high with few shapes.",
        jargon="APC r",
    ),
    "apc_chance_r": Term(
        "Curvature fit by chance (r)",
        "The mean fit to this neuron's responses when they are shuffled among the shapes it saw.",
    ),
    "peak": Term(
        "Significant peak at mid blur",
        "Whether q_blur is under 0.05: the mean over shapes is higher at some intermediate blur"
        " than at both ends, allowing for the number of neurons.",
    ),
    "p_blur": Term(
        "Peak at mid blur (p)",
        "The test that the mean over shapes is higher at some intermediate blur than at both ends.",
    ),
    "q_blur": Term(
        "Peak at mid blur (q)", "That test's Benjamini-Hochberg q-value among the tested neurons."
    ),
}
