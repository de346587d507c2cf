from tests.engine.terms import Terms

# Its default radius leaves the sparsest samples as noise, and the suite's groups have none.
TERMS = {
    "mv-dbscan": Terms(
        params={"radius": 2.0},
        exempt={
            "sparse_views": "That radius spans the word counts. Its own tests cover sparse views at the default."
        },
    )
}
