"""curl and wget."""

from __future__ import annotations

import posixpath

from cilint.dryrun.arguments import Syntax
from cilint.dryrun.host import Call, Host
from cilint.dryrun.programs import is_installer
from cilint.dryrun.tools import tool
from cilint.model.events.packages import Download
from cilint.model.files import OPAQUE, Installer

_CURL = Syntax("--output|-o= --remote-name|-O --header|-H= --request|-X= --data|-d= --user|-u=")
_WGET = Syntax("--output|--output-document|-O= --directory-prefix|-P= --tries|-t= --header=")


@tool("curl|wget")
def download(host: Host, call: Call) -> int | None:
    given = (_CURL if call.name == "curl" else _WGET).parse(call.args)
    for url in given.operands:
        if "://" not in url.text and "/" not in url.text:
            continue
        host.emit(Download(site=host.site(), url=url))
        if output := given.last("output"):
            if output.text not in ("-", "/dev/null"):
                name = url.split("/")[-1]
                host.files.put(output.text, Installer(name) if is_installer(name) else OPAQUE)
        elif (call.name == "wget" or "remote-name" in given) and not url.text.endswith("/"):
            host.files.put(posixpath.basename(url.text), OPAQUE)
    return None
