"""A session's state, in the shapes of the protocol."""

from collections.abc import Callable

from ama.application.models.listing import ListedModel
from ama.application.session.session import Session
from ama.application.session.state import History, ToolState
from ama.domain.conversation.context import Visible
from ama.domain.conversation.entries import BranchSummary, Compaction, CustomMessage, Entry, Label
from ama.rpc.replies import (
    BranchNote,
    CompactionNote,
    ContextMessage,
    CustomNote,
    ModelRow,
    State,
    ToolRow,
    Tree,
    TreeNode,
)


def state_of(session: Session) -> State:
    state = session.state()
    preferences = state.preferences
    return State(
        is_streaming=session.is_busy,
        is_compacting=state.is_compacting,
        is_retrying=state.is_retrying,
        model=state.model.ref if state.model else None,
        thinking_level=state.thinking,
        permission_mode=preferences.permission_mode,
        session_id=session.id,
        session_file=session.file,
        cwd=state.cwd,
        session_name=state.name,
        message_count=len(state.context),
        pending_message_count=len(state.queued.steering) + len(state.queued.follow_up),
        steering_mode=preferences.steering_mode,
        follow_up_mode=preferences.follow_up_mode,
        auto_compaction=preferences.auto_compaction,
        auto_retry=preferences.auto_retry,
        warming_mode=preferences.warming,
    )


def tool_row_of(tool: ToolState) -> ToolRow:
    spec = tool.spec
    return ToolRow(spec.name, spec.description, spec.parameters, tool.access, tool.is_active)


def message_of(seen: Visible) -> ContextMessage:
    match item := seen.entry.item:
        case CustomMessage():
            return CustomNote(item.custom_type, item.content, item.display, item.details)
        case Compaction():
            return CompactionNote(item.summary, item.tokens_before)
        case BranchSummary():
            return BranchNote(item.summary, item.from_id)
    return seen.message


def row_of(listed: ListedModel) -> ModelRow:
    model = listed.model
    return ModelRow(
        provider=model.provider,
        id=model.id,
        name=model.name or model.id,
        has_key=listed.is_usable,
        key_source=listed.key.source,
        context_window=model.context_window,
        max_tokens=model.max_tokens,
        reasoning=model.reasoning,
        input=("text", "image") if model.accepts_images else ("text",),
    )


def tree_of(tree: History) -> Tree:
    items = (entry.item for entry in tree.by_id.values())
    labels = {item.target_id: item.label for item in items if isinstance(item, Label)}
    children = tree.children()
    roots: list[TreeNode] = []
    waiting: list[tuple[Entry, list[TreeNode]]] = [(e, roots) for e in children.get(None, ())]
    for entry, siblings in waiting:
        below: list[TreeNode] = []
        siblings.append(TreeNode(entry, labels.get(entry.id), below))
        waiting += ((child, below) for child in children.get(entry.id, ()))
    return Tree(roots)


def tree_json(tree: Tree, encode_line: Callable[[object], bytes]) -> bytearray:
    """Without recursion: a conversation is a chain, as deep as it is long."""
    closing = b"]}"
    written, levels = bytearray(b'{"tree":['), [iter(tree.tree)]
    while levels:
        if node := next(levels[-1], None):
            written += b"," if written.endswith(closing) else b""
            written += encode_line(TreeNode(node.entry, node.label, ())).removesuffix(
                closing + b"\n"
            )
            levels.append(iter(node.children))
        else:
            written += closing
            levels.pop()
    return written
