"""Lets search work in a site that is opened from a folder.

The theme searches in a web worker, and a page at a file:// address may not start one from a file.
It may start one from a string, so each page gets the worker's source in a script. That script takes
the place of the one that the plugin `offline` would load from another host.
"""

import json
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

URI = "assets/javascripts/search_worker.js"
SCRIPT = """\
if (location.protocol === "file:") {
  const source = new Blob([%s], { type: "text/javascript" });
  window.Worker = class extends Worker {
    constructor() {
      super(URL.createObjectURL(source));
    }
  };
}
"""


def on_config(config: MkDocsConfig) -> None:
    config.extra["polyfills"] = [URI]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    [worker] = [path for folder in config.theme.dirs for path in Path(folder).rglob("search.*.js")]
    script = SCRIPT % json.dumps(worker.read_text("utf-8"))
    files.append(File.generated(config, URI, content=script))
    return files
