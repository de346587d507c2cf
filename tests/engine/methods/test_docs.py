from docs import methods_table


def test_the_catalogue_page_follows_the_declarations():
    assert methods_table.PAGE.read_text() == methods_table.page(), "Run: python -m docs.methods_table"
