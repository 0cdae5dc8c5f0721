from dataclasses import dataclass, field

from ama.application.agent.extras import Resources
from ama.application.agent.options import SessionOptions
from ama.application.ports.guidance import InstructionFiles
from ama.domain.conversation.instructions import CODING_AGENT, Document, documents_section
from ama.domain.notice import Notice, Notify
from ama.domain.permissions.policy import Policy
from ama.domain.resources.prompts import skills_section


@dataclass(eq=False, repr=False)
class DescribeSession:
    """The sections of the system prompt as they should read now."""

    instruction_files: InstructionFiles
    resources: Resources
    options: SessionOptions
    cwd: str
    policy: Policy
    notify: Notify
    _skipped: set[str] = field(default_factory=set)

    def __call__(self) -> dict[str, str]:
        options = self.options
        own = options.system_prompt or ""
        replaces = options.system_prompt_mode == "replace"
        named = [self.instruction_files.document(path) for path in options.instructions]
        sections = {
            "preamble": own if replaces else f"{CODING_AGENT}\n\n{own}".strip(),
            "rules": documents_section("The user's instructions:", named),
            "skills": skills_section(self.resources.skills),
        }
        if options.reads_project:
            found = list(filter(self._may_send, self.instruction_files.project_documents(self.cwd)))
            sections["project_context"] = documents_section("The project's instructions:", found)
            sections["cwd"] = f"Working folder: {self.cwd}"
        return sections

    def _may_send(self, document: Document) -> bool:
        allowed = self.policy.may_send_unasked(document.path)
        if not allowed and document.path not in self._skipped:
            self._skipped.add(document.path)
            self.notify(Notice("instructions_skipped", {"path": document.path}))
        return allowed
