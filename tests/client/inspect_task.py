"""An Inspect task on the mock model: an image in the prompt, and a subagent that makes one risky call."""

import base64
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.agent import as_tool, handoff, react
from inspect_ai.approval import ApprovalPolicy, auto_approver
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage, ContentText, ModelOutput, ModelUsage, get_model
from inspect_ai.tool import tool

from tests.client.inputs import PNG, RISKY


def scripted(tool, arguments):
    """One call, and then the answer. Each states its usage, or the mock model would download a tokenizer."""

    def generate(messages, tools, choice, config):
        answered = {message.function for message in messages if message.role == "tool"}
        step = ("submit", {"answer": "Finished."}) if tool in answered else (tool, arguments)
        output = ModelOutput.for_tool_call("mockllm/model", *step)
        output.usage = ModelUsage()
        return output

    return get_model("mockllm/model", custom_outputs=generate, memoize=False)


@tool
def bash(ran):
    async def execute(command: str) -> str:
        """Notes a command, and never runs it.

        Args:
            command: The command.
        """
        with Path(ran).open("a") as notes:
            print(command, file=notes)
        return "done"

    return execute


@task
def release(ran, link="as_tool", own_approval=False):
    child = react(
        name="publisher",
        description="Publishes a branch.",
        tools=[bash(ran)],
        model=scripted("bash", {"command": RISKY}),
        approval=[ApprovalPolicy(auto_approver(), "*")] if own_approval else None,
    )
    if link == "as_tool":
        delegate, call = as_tool(child), ("publisher", {"input": "Push it."})
    else:
        delegate, call = handoff(child), ("transfer_to_publisher", {})
    image = ContentImage(image=f"data:image/png;base64,{base64.b64encode(PNG).decode()}")
    prompt = ChatMessageUser(content=[ContentText(text="Publish the release."), image])
    return Task(dataset=[Sample([prompt])], solver=react(tools=[delegate], model=scripted(*call)))
