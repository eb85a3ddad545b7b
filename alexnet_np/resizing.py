"""The names of the rules by which an image comes to a network's size. Nothing is imported."""

#: - lab: plain bilinear sampling, as in the Bair lab's code. A side more than four times too long
#:   is first box-reduced to within that.
#: - bilinear: the same at every size, however much it aliases.
#: - caffe: plain bilinear to 256 x 256, then the central 227, as in Caffe's validation.
#: - antialias: a triangle filter as wide as the shrinkage, as in Pillow's bilinear.
#: - crop: the central square, by antialias. It keeps angles and proportions.
#: - torchvision: the shorter side to 256 by antialias, then the central 224, as in torchvision's
#:   validation. Other sizes keep that ratio.
RESIZE_RULES = "lab", "bilinear", "caffe", "antialias", "crop", "torchvision"
