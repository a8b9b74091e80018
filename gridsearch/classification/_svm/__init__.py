"""The solver of the C-SVM's dual problem, in the notation of Fan, Chen and Lin (2005).

    maximise  Σᵢ yᵢβᵢ − ½ Σᵢⱼ βᵢKᵢⱼβⱼ   subject to   Σᵢ βᵢ = 0   and   0 ≤ yᵢβᵢ ≤ Cᵢ

Here βᵢ = yᵢαᵢ, with y = −1 for the first of two classes and +1 for the second, and Cᵢ is C times the class's weight.
``solver.py`` starts every problem with ``smo.py``. SMO crawls on inseparable classes at a large C, which is most of a
permutation test, so it then hands over to ``interior_point.py``, or with many samples to ``shrinking.py``.
"""
