"""Loads workflows and actions. Only what GitHub is sure to refuse is invalid."""

from __future__ import annotations

from cilint.dryrun.pipeline_files import first_line, read_documents, start_of
from cilint.facts import workflows
from cilint.source.repository import Repository
from cilint.source.text import InvalidFile, SourceFile
from cilint.syntax import yaml

FOLDER = ".github/workflows"


def home_of(path: str) -> str:
    """The folder that a workflow checks out: that of its `.github`, if it lies below the root."""
    return f"/{path}".partition(f"/{FOLDER}/")[0].strip("/") if f"{FOLDER}/" in path else ""


def load_workflow(repository: Repository, path: str) -> yaml.Mapping | None:
    """None for one that is all comments, which is how workflows are switched off."""
    return repository.derive((load_workflow, path), lambda: _workflow(repository, path))


def load_model(repository: Repository, uses: yaml.Scalar) -> yaml.Mapping | None:
    """What the facts put in place of another repository's workflow. It stands at the `uses`."""

    def load() -> yaml.Mapping | None:
        model = workflows.model_of(uses.text)
        if model is None:
            return None
        root = _mapping(yaml.parse_yaml(SourceFile(uses.text, model))[0], "a model")
        yaml.relocate(root, uses.span)
        return root

    return repository.derive((load_model, uses), load)


def _document(repository: Repository, path: str, what: str) -> yaml.Mapping | None:
    documents = [node for node in read_documents(repository, path) if not yaml.is_null(node)]
    if not documents:
        file = repository.read(path)
        if file and "#" in file.text:
            return None
        raise InvalidFile("it is empty", start_of(repository, path))
    if documents[1:]:
        raise InvalidFile("it holds a second YAML document", first_line(documents[1]))
    root = _mapping(documents[0], what)
    for node in yaml.walk(root):
        seen: dict[str, str] = {}
        for key, _ in node.pairs if isinstance(node, yaml.Mapping) else ():
            if earlier := seen.get(key.text.lower()):
                how = "" if earlier == key.text else f", as GitHub takes {earlier} for the same"
                raise InvalidFile(f"the key {key.text} is there twice{how}", key.span)
            seen[key.text.lower()] = key.text
    return root


def _mapping(node: yaml.Node, what: str) -> yaml.Mapping:
    if not isinstance(node, yaml.Mapping):
        raise InvalidFile(f"{what} must be a map of keys to values", first_line(node))
    if merge := node.key("<<"):
        raise InvalidFile("GitHub does not support the merge key <<", merge.span)
    return node


def _workflow(repository: Repository, path: str) -> yaml.Mapping | None:
    root = _document(repository, path, "a workflow")
    if root is None:
        return None
    jobs = root.get("jobs")
    if jobs is None:
        raise InvalidFile("a workflow needs the key jobs", first_line(root))
    for name, node in _mapping(jobs, "jobs").pairs:
        job = _mapping(node, f"{name.text} stands under jobs, so it is a job, which")
        if "uses" not in job and "runs-on" not in job:
            raise InvalidFile(f"the job {name.text} needs runs-on or uses", name.span)
        _check_steps(job)
    return root


def _check_steps(holder: yaml.Mapping) -> None:
    steps = holder.get("steps")
    if steps is not None and not isinstance(steps, yaml.Sequence):
        raise InvalidFile("steps must be a list", first_line(steps))
    for node in holder.sequence("steps"):
        step = _mapping(node, "a step")
        for key in ("run", "uses"):
            if (value := step.get(key)) and not isinstance(value, yaml.Scalar):
                raise InvalidFile(f"{key} must be text", first_line(value))


def load_action(repository: Repository, path: str) -> yaml.Mapping | None:
    def load() -> yaml.Mapping | None:
        root = _document(repository, path, "an action")
        if root:
            _check_steps(root.mapping("runs"))
        return root

    return repository.derive((load_action, path), load)


def triggers(workflow: yaml.Mapping) -> list[str]:
    on = workflow.get("on")
    if isinstance(on, yaml.Mapping):
        return [key.text for key, _ in on.pairs]
    return [node.text for node in workflow.sequence("on") if isinstance(node, yaml.Scalar)]


def declared_inputs(holder: yaml.Mapping) -> dict[str, yaml.Mapping]:
    inputs = holder.mapping("inputs")
    return {name.text: inputs.mapping(name.text) for name, _ in inputs.pairs}
