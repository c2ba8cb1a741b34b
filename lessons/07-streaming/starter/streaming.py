import dlt

LANDING = "/Volumes/dbx_dlt_102/streaming/landing/"


@dlt.table(comment="Every file that has landed, each read once.")
def names_raw():
    # TODO: replace the whole body with an Auto Loader stream of LANDING.
    raise NotImplementedError("names_raw is not written yet")


@dlt.table(comment="The rows named OLIVIA.")
def olivias():
    # TODO: replace the whole body with a filtered stream of names_raw.
    raise NotImplementedError("olivias is not written yet")
