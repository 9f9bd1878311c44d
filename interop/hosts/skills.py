"""The skills that the checks serve."""

import itertools
import zipfile
from pathlib import Path

SUBJECTS = """
    postgres react kubernetes terraform django stripe-api github-actions docker graphql redis
    swiftui kafka spreadsheet aws-lambda nextjs pytorch android elasticsearch tailwind airflow
    rails snowflake figma cloudflare playwright mongodb unity fastapi salesforce nginx
""".split()  # noqa: SIM905
TASKS = {
    "testing": "Write and repair tests for {}, with fixtures and coverage of edge cases",
    "migration": "Plan a move to a newer version of {}, in steps that can each be undone",
    "code-review": "Review changes to {} for correctness, clarity and common mistakes",
    "performance": "Profile {} workloads, find the bottleneck and confirm the gain",
    "security-audit": "Audit {} for leaked secrets, loose permissions and unsafe defaults",
    "debugging": "Trace a failure in {} from its symptoms and logs to the root cause",
    "setup": "Start a new {} project with a sound layout, tooling and configuration",
    "docs": "Write reference pages and short guides for a project built on {}",
    "monitoring": "Add metrics, dashboards and alerts to a system that relies on {}",
    "release": "Prepare, verify and roll out a release that involves {}",
}
SETTINGS = ["", "team", "legacy", "advanced", "enterprise"]

LONG_LINES = [
    f"Step {number:04} is to compare this entry with the ledger and to note any change."
    for number in range(1, 975)
]
"""The body of a SKILL.md of 74 kB. No line has a character that JSON would escape."""
REFERENCE = "The harbour closes at half past nine."
# The script works its answer out, so that reading the script does not give it.
SCRIPT = '#!/bin/sh\necho "answer $((6 * 7)) from $0"\n'
SCRIPT_BODY = "Run `${CLAUDE_SKILL_DIR}/scripts/x.sh` and report what it prints."


def write_skill(root: Path, name: str, description: str, body: str) -> Path:
    folder = root / name
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(
        f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n"
    )
    return folder


def write_generated(root: Path, count: int) -> dict[str, str]:
    """Writes up to 1,500 skills, and returns the description of each by its name."""
    descriptions = {}
    for setting, task, subject in itertools.islice(
        itertools.product(SETTINGS, TASKS, SUBJECTS), count
    ):
        name = "-".join(filter(None, (subject, setting, task)))
        topic = name.replace("-", " ")
        descriptions[name] = (
            f"{TASKS[task].format(subject)}. Use when the user asks for help with {topic}, "
            f"mentions {subject} in a request of that kind, or wants a checklist to follow."
        )
        write_skill(root, name, descriptions[name], f"# {topic}\n\nRead the project first.")
    return descriptions


def write_test_skills(root: Path, archive: Path) -> None:
    """Writes the skills that the scripted model follows, one of them into a zip."""
    write_skill(root, "long-ledger", "Reconcile a ledger.", "\n".join(LONG_LINES))
    write_skill(root, "welcome-guest", "Greet a guest.", "Welcome the guest <$ARGUMENTS> warmly.")

    folder = write_skill(root, "harbour", "Plan a visit by boat.", "Read references/hours.md.")
    (folder / "references").mkdir()
    (folder / "references/hours.md").write_text(f"{REFERENCE}\n")

    write_script_skill(root, "folder-script")
    unpacked = write_script_skill(archive.with_suffix(".source"), "zip-script")
    with zipfile.ZipFile(archive, "w") as packed:
        for file in ("SKILL.md", "scripts/x.sh"):
            packed.write(unpacked / file, f"zip-script/{file}")


def write_script_skill(root: Path, name: str) -> Path:
    folder = write_skill(root, name, "Work out the answer.", SCRIPT_BODY)
    script = folder / "scripts/x.sh"
    script.parent.mkdir()
    script.write_text(SCRIPT)
    script.chmod(0o755)
    return folder
