"""The report and the unit atlas, and what every experiment's figures and claims share."""
