from dataclasses import dataclass

from ama.application.agent.extras import Extras
from ama.application.agent.options import SessionOptions
from ama.application.ports.guidance import Guidance
from ama.domain.conversation.system_prompt import CODING_AGENT, documents_section
from ama.domain.extras.prompts import skills_section


@dataclass(eq=False, repr=False)
class DescribeSession:
    """The sections of the system prompt as they should read now."""

    guidance: Guidance
    extras: Extras
    options: SessionOptions
    cwd: str

    def __call__(self) -> dict[str, str]:
        options = self.options
        own = options.system_prompt or ""
        replaces = options.system_prompt_mode == "replace"
        named = [self.guidance.document(path) for path in options.instructions]
        sections = {
            "preamble": own if replaces else f"{CODING_AGENT}\n\n{own}".strip(),
            "rules": documents_section("The user's instructions:", named),
            "skills": skills_section(self.extras.skills),
        }
        if options.reads_project:
            found = self.guidance.project_documents(self.cwd)
            sections["project_context"] = documents_section("The project's instructions:", found)
            sections["cwd"] = f"Working folder: {self.cwd}"
        return sections
