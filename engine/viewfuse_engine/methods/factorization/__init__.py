"""Matrix factorization: each view is modelled as coefficients times a basis, and the coefficients are clustered."""
