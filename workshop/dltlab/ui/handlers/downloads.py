"""What leaves the lab as a file. Each request begins a download, whose parts the tab then pulls."""

from dataclasses import replace

from msgspec import Struct

from dltlab.classroom.hand_in import make_hand_in
from dltlab.course.identity import IdentityFile
from dltlab.errors import DltlabError
from dltlab.operations.attachments import Attachment
from dltlab.operations.attachments.files import file_attachment
from dltlab.operations.attachments.pipelines import export_attachment, report_attachment
from dltlab.operations.attachments.spreadsheet import csv_attachment
from dltlab.operations.attachments.work import work_attachment
from dltlab.project.discovery import Choices
from dltlab.project.settings import Pipeline
from dltlab.rows.results.view import GridView
from dltlab.ui.handlers.base import Handlers, on_any_lesson
from dltlab.ui.page_state import PageState
from dltlab.ui.state.downloads import Downloads

_AS_IT_CAME = GridView()


class Begun(Struct):
    name: str
    ticket: str
    notes: list[str]


class DownloadHandlers(Handlers):
    def __init__(self, state: PageState) -> None:
        super().__init__(state)
        self._downloads = Downloads()

    @on_any_lesson
    def download_part(self, ticket: str) -> bytes:
        return self._downloads.next_part(ticket)

    @on_any_lesson
    def download_file(self, key: str) -> Begun:
        path = self._state.editable.access.existing(key)
        return self._begin(file_attachment(self._context.lab, path))

    @on_any_lesson
    def download_rows(
        self, result: str, view: GridView = _AS_IT_CAME, name: str = "query"
    ) -> Begun:
        selection = self._state.results.select(result, view)
        return self._begin(csv_attachment(self._context.lab, name, selection))

    @on_any_lesson
    def download_work(self) -> Begun:
        access, context = self._state.editable.access, self._context
        return self._begin(work_attachment(access, context.sources, context.choices))

    @on_any_lesson
    def hand_in_name(self) -> str:
        return IdentityFile(self._context.lab).last_name()

    @on_any_lesson
    def download_hand_in(self, name: str) -> Begun:
        made = make_hand_in(self._context.tutor(), name)
        lab = self._context.lab
        notes = [
            f"{lab.portable(path)} is left out: it is not a lesson's source or notes."
            for path in made.left_out
        ]
        return self._begin(Attachment(made.file_name, [made.contents], notes))

    def download_report(self) -> Begun:
        pipeline = self._pipeline(self._context.choices)
        return self._begin(report_attachment(self._context.lab, pipeline))

    def download_export(self, catalog: str = "", schema: str = "", target: str = "") -> Begun:
        usual = self._context.choices
        choices = replace(
            usual,
            catalog=catalog or usual.catalog,
            schema=schema or usual.schema,
            target=target or usual.target,
            is_lenient=True,
        )
        return self._begin(export_attachment(self._context.lab, self._pipeline(choices), choices))

    def _pipeline(self, choices: Choices) -> Pipeline:
        if pipeline := replace(self._context, choices=choices).pipeline():
            return pipeline
        raise DltlabError("NO_PIPELINE", "This lesson has no pipeline.", "Open one that has.")

    def _begin(self, attachment: Attachment) -> Begun:
        notes = [self._state.renderer().redactor.text(note) for note in attachment.notes]
        return Begun(attachment.name, self._downloads.begin(attachment.contents), notes)
