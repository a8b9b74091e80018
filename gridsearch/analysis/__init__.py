"""From stored calls to answers: metrics, the pick and its corrected score, comparisons, genes and panels."""
