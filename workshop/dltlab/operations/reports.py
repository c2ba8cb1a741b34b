"""`report`: a pipeline's latest update, as a page that needs no server."""

from dltlab.catalog.lab import Lab
from dltlab.errors import DltlabError
from dltlab.events.history import History
from dltlab.events.results import UpdateResult
from dltlab.operations.practice_data import may_be_practice_data
from dltlab.report.pipeline_page import pipeline_page


def last_update(lab: Lab, pipeline_id: str | None = None) -> UpdateResult:
    """Of this pipeline, or of any."""
    for update in History(lab).newest_first():
        if update.start and pipeline_id in (None, update.start.pipeline_id):
            return update
    which = "This pipeline has not" if pipeline_id else "No pipeline has"
    raise DltlabError("NO_UPDATE", f"{which} run in this lab yet.", "Run `dltlab run`.")


def report_of(lab: Lab, update: UpdateResult) -> str:
    is_practice = may_be_practice_data(lab, (name.namespace for name in update.datasets))
    return pipeline_page(lab, update, is_practice=is_practice)
