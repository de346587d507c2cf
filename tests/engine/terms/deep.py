from tests.engine.terms import Terms

TINY = {"hidden": [24], "steps": 12, "learning_rate": 0.03}
STAGED = TINY | {"pretrain_steps": 6, "steps": 6}

TERMS = {
    "ae-kmeans": Terms(params=STAGED),
    "dec": Terms(params=STAGED),
    "dimc": Terms(params=STAGED),
    "shared-ae": Terms(params=TINY),
    "dcca": Terms(params=TINY),
    "dccae": Terms(params=TINY),
    "dgcca": Terms(params=TINY),
    "contrastive-mvc": Terms(params=TINY),
    "one-net": Terms(params=TINY | {"steps": 24, "learning_rate": 0.015}),
    "deep-nmf": Terms(params={"steps": 4}),
    "wdmf": Terms(params={"steps": 16, "learning_rate": 0.03}),
}
