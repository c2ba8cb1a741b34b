"""What `report` and `export` write, as attachments."""

from dltlab.catalog.lab import Lab
from dltlab.course.exporting import default_folder, export
from dltlab.export.bundle import bundle_name
from dltlab.lab.upkeep import bring_up_to_date
from dltlab.operations.attachments import Attachment
from dltlab.operations.attachments.zipping import Member, zipped
from dltlab.operations.reports import last_update, report_of
from dltlab.project.discovery import Choices
from dltlab.project.settings import Pipeline


def report_attachment(lab: Lab, pipeline: Pipeline) -> Attachment:
    bring_up_to_date(lab)  # so that it shows no row that is due to be erased
    page = report_of(lab, last_update(lab, pipeline.id))
    return Attachment(f"{bundle_name(pipeline)}-report.html", [page.encode()])


def export_attachment(lab: Lab, pipeline: Pipeline, choices: Choices) -> Attachment:
    """Writes the export in the lab too. `choices` are those by which the pipeline was found."""
    folder = default_folder(lab, pipeline)
    exported = export(lab, pipeline, folder, choices)
    bundle = exported.bundle
    members = [Member(f"{folder.name}/{path}", [data]) for path, data in bundle.files.items()]
    notes = [f"The bundle is also in the lab, in {lab.portable(folder)}.", *bundle.remarks]
    if exported.backup:
        notes.append(f"The last export is saved in {lab.portable(exported.backup.folder)}.")
    notes += [
        f"{path.relative_to(bundle.origin)} is left out: it is neither listed nor imported."
        for path in exported.left_out
    ]
    notes.append(
        "To deploy it, unpack it and run `databricks bundle deploy` in its folder. The lab's "
        "tables, volumes and secrets are not in it."
    )
    return Attachment(f"{folder.name}.zip", zipped(members), notes)
