import dlt


@dlt.table(comment="Baby names that have passed our checks.")
@dlt.expect("no_olivias", "First_Name <> 'OLIVIA'")
@dlt.expect_or_drop("valid_count", "Count > 0")
@dlt.expect_or_fail("valid_first_name", "First_Name IS NOT NULL")
def baby_names_silver():
    return dlt.read("baby_names_raw").withColumnRenamed("Year", "Year_Of_Birth")
