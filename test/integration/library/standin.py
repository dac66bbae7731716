"""Stands in for awslabs-aws-api-mcp-server, which does not start without the internet.

It offers call_aws alone. The real AWS CLI runs each command, and the answer is
wrapped in the real server's own response models.
"""

import contextlib
import io
import shlex

from awscli.clidriver import create_clidriver
from awslabs.aws_api_mcp_server.core.common.models import (
    CallAWSResponse,
    InterpretationResponse,
    ProgramInterpretationResponse,
)
from fastmcp import FastMCP

server = FastMCP("stand-in")


@server.tool
async def call_aws(cli_command: str | list[str]) -> list[CallAWSResponse]:
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = create_clidriver().main(shlex.split(cli_command)[1:])
        except SystemExit:
            return [CallAWSResponse(cli_command=cli_command, error=err.getvalue()[:500])]
    if status:
        answer = InterpretationResponse(error=err.getvalue().strip())
    else:
        answer = InterpretationResponse(error=None, status_code=200, json=out.getvalue() or "{}")
    return [CallAWSResponse(cli_command=cli_command, response=ProgramInterpretationResponse(response=answer))]


server.run(show_banner=False)
