"""Stands in for awslabs-aws-api-mcp-server, which does not start without the internet.

It offers call_aws alone. Each command has to pass the real server's parser. The real
AWS CLI then runs it, and the answer is wrapped in that server's own response models.
"""

import contextlib
import io
import shlex

from awscli.clidriver import create_clidriver
from awslabs.aws_api_mcp_server.core.aws.driver import translate_cli_to_ir
from awslabs.aws_api_mcp_server.core.aws.service import validate
from awslabs.aws_api_mcp_server.core.common.models import (
    CallAWSResponse,
    InterpretationResponse,
    ProgramInterpretationResponse,
)
from fastmcp import FastMCP

server = FastMCP("stand-in")


@server.tool
async def call_aws(cli_command: str | list[str]) -> list[CallAWSResponse]:
    if (verdict := validate(translate_cli_to_ir(cli_command))).validation_failed:
        return [CallAWSResponse(cli_command=cli_command, error=verdict.model_dump_json())]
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
