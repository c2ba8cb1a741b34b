"""`report`: a pipeline's latest update, as a page that needs no server."""

from dltlab.catalog.lab import Lab
from dltlab.events.history import History, latest_of, no_update
from dltlab.events.results import UpdateResult
from dltlab.operations.practice_data import may_be_practice_data
from dltlab.report.pipeline_page import pipeline_page


def last_update(lab: Lab, pipeline_id: str | None = None) -> UpdateResult:
    """Of this pipeline, or of any."""
    if update := latest_of(History(lab).newest_first(), pipeline_id):
        return update
    raise no_update("This pipeline" if pipeline_id else None)


def report_of(lab: Lab, update: UpdateResult) -> str:
    is_practice = may_be_practice_data(lab, (name.namespace for name in update.datasets))
    return pipeline_page(lab, update, is_practice=is_practice)
