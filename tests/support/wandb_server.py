"""A stand-in for W&B's server. It answers the requests that the real client makes, in the shapes that it parses."""

import gzip
import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "0123456789abcdef0123456789abcdef01234567"


class Service:
    def __init__(self):
        self.runs = defaultdict(lambda: {"history": [], "summary": {}, "config": {}, "files": []})
        self.views, self.url, self.requests = {}, "", 0
        self.refusals = {}  # run id to an HTTP status and a message

    def delete(self, name):
        del self.runs[name]
        self.refusals[name] = (410, f"run {name} was previously created and deleted; try a new run id")

    @property
    def env(self):
        return {"WANDB_BASE_URL": self.url, "WANDB_API_KEY": KEY}

    def graphql(self, query, variables):
        operation, project = re.search(r"(?:query|mutation) +(\w+)", query)[1], {"id": "1", "name": "lab"}
        if "viewer" in query:
            user = {"id": "1", "entity": "team", "username": "user", "name": "user", "email": None, "admin": False}
            return {
                "viewer": user | {"flags": "{}", "deletedAt": None, "teams": {"edges": []}, "apiKeys": {"edges": []}}
            }
        if operation == "UpsertBucket":
            run = self.runs[name := variables.get("name") or variables["id"]]
            run |= {key: variables[key] for key in ("groupName", "displayName") if variables.get(key)}
            run["config"] |= json.loads(variables.get("config") or "{}")
            bucket = {
                "id": name,
                "name": name,
                "displayName": run["displayName"],
                "historyLineCount": len(run["history"]),
            }
            return {"upsertBucket": {"bucket": bucket | {"project": project | {"entity": {"id": "1", "name": "team"}}}}}
        if operation == "RunResumeStatus":
            return {"model": project | {"entity": {"id": "1", "name": "team"}, "bucket": self.tail(variables["name"])}}
        if operation == "CreateRunFiles":
            self.runs[variables["run"]]["files"] += variables["files"]
            files = [{"name": name, "uploadUrl": f"{self.url}/upload"} for name in variables["files"]]
            return {"createRunFiles": {"runID": variables["run"], "uploadHeaders": [], "files": files}}
        if operation == "upsertView":
            view = {key: variables[key] for key in ("name", "displayName", "description", "spec", "type")}
            view |= {"id": variables["id"] or f"view{len(self.views)}", "project": project | {"entityName": "team"}}
            self.views[view["id"]] = view
            return {"upsertView": {"view": view}}
        if "models(" in query:
            node = project | {"entityName": "team", "createdAt": "2027-01-01", "isBenchmark": False, "user": None}
            page = {"edges": [{"node": node | {"__typename": "Project"}}]}
            return {"models": page | {"pageInfo": {"__typename": "PageInfo", "hasNextPage": False, "endCursor": None}}}
        if "internalId" in query:
            return {"project": {"id": "1", "internalId": "1"}}
        return {"serverInfo": {"features": []}}

    def tail(self, name):
        if name not in self.runs:
            return None
        run = self.runs[name]
        counts = {"historyLineCount": len(run["history"]), "eventsLineCount": 0, "logLineCount": 0}
        texts = {"summaryMetrics": run["summary"], "config": run["config"], "eventsTail": [], "wandbConfig": {"t": {}}}
        texts["historyTail"] = [json.dumps(row) for row in run["history"][-1:]]
        return {"id": name, "name": name, **counts, **{key: json.dumps(value) for key, value in texts.items()}}

    def stream(self, name, files):
        if history := files.get("wandb-history.jsonl"):
            self.runs[name]["history"][history["offset"] :] = map(json.loads, history["content"])
        if summary := files.get("wandb-summary.json"):
            self.runs[name]["summary"] = json.loads(summary["content"][-1])
        return {}


@contextmanager
def stand_in():
    service = Service()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, answer = self.rfile.read(int(self.headers["Content-Length"])), {}
            service.requests += 1
            status = 200
            if self.command == "POST":
                request = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body)
                name = (request.get("variables") or {}).get("name")
                if name in service.refusals and "UpsertBucket" in request["query"]:
                    status, message = service.refusals[name]
                    answer = {"errors": [{"message": message, "path": ["upsertBucket"]}]}
                elif self.path.endswith("/file_stream"):
                    answer = service.stream(self.path.split("/")[-2], request.get("files") or {})
                elif "query" in request:
                    answer = {"data": service.graphql(request["query"], request.get("variables") or {})}
            self.send_response(status)
            self.send_header("Content-Length", str(len(content := json.dumps(answer).encode())))
            self.end_headers()
            self.wfile.write(content)

        do_PUT = do_POST

        def log_message(self, *_):
            return

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        service.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        try:
            yield service
        finally:
            server.shutdown()
