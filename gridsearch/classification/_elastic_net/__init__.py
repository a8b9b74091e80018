"""The solver of penalised logistic regression, for two classes and several.

With sample weights w, it minimises  Σᵢ wᵢ · log loss(i) + l1 · ‖β‖₁ + l2 / 2 · ‖β‖²,  where l1 = l1_ratio / C and
l2 = (1 − l1_ratio) / C. Intercepts are not penalised.

``path`` decides where each solve starts, ``problem`` which coefficients take part, and ``newton`` solves for those.
"""
