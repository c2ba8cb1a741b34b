import dlt


@dlt.table(comment="Baby names that have passed our checks.")
# TODO: add the three expectations here.
def baby_names_silver():
    # TODO: rename Year.
    return dlt.read("baby_names_raw")
