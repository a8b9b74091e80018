"""Models with clinical covariates: the clinical model, and how the genes' evidence is added to it."""
