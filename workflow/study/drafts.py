"""One design's data, validated."""

from pydantic import ValidationError

from outcouple.workflow.readers.yaml_tree import KeyPath
from outcouple.workflow.study.checks import checked
from outcouple.workflow.study.dotted_keys import fetch
from outcouple.workflow.study.errors import Mistake, SpecError, StudyError, as_written
from outcouple.workflow.study.naming import Parameter, read_parameter
from outcouple.workflow.study.origins import Source
from outcouple.workflow.study.spec import Spec
from outcouple.workflow.study.stack import has_blocks, read_entries


def as_stated(source: Source) -> Spec:
    """Raises a StudyError for a fault of writing."""
    data = {key: value for key, value in source.data.items() if key in Spec.model_fields}
    try:
        return Spec.model_validate(data, context={"folder": source.file.parent, "as_stated": True})
    except ValidationError as error:
        raise source.translate(error) from None
    except SpecError as error:
        raise source.error(error.key, error.value, error.remedy) from None


def as_settled(source: Source, stated: Spec) -> Spec | StudyError:
    """The design, or why it cannot be built. A fault of writing is raised."""
    try:
        return checked(stated)
    except Mistake as error:
        raise source.error(error.key, error.value, error.remedy) from None
    except SpecError as error:
        return source.error(error.key, error.value, error.remedy)


def parameter_at(source: Source, stated: Spec, path: KeyPath) -> Parameter:
    written = fetch(source.data, path)
    if path[0] == "stack" and has_blocks(stack := source.data["stack"]):
        if len(path) < 3:
            return Parameter(as_written(written))
        return read_parameter(read_entries(stack)[int(path[1])], path[2:], written)
    return read_parameter(stated, path, written)
