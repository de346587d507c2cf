from tests.engine.terms import Terms

FEW = {"max_iter": 10}

TERMS = {
    "cp": Terms(params=FEW),
    "tvcp": Terms(params=FEW),
    "tucker": Terms(params=FEW),
    "tcca": Terms(params=FEW | {"random_starts": 0}),
    "bayesian-mtf": Terms(params={"burn_in": 10, "draws": 5}),
}
