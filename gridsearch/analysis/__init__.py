"""From stored predictions to answers: the pick and its estimate, comparisons, permutations, genes and samples."""
