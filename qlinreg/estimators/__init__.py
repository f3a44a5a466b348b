"""scikit-learn estimators.

Import them from :mod:`qlinreg`. Each loads only the quantum libraries that it uses.
"""
