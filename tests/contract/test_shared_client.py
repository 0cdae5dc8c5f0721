import httpx

from ama.container import Container
from ama.container.startup import StartupOptions
from tests.support.models_dev import api_json, upstream_model


async def test_local_detection_and_refresh_go_through_the_callers_client(tmp_path):
    def answer(request):
        if request.url.path == "/api.json":
            return httpx.Response(200, content=api_json(groq={"new": upstream_model()}))
        return httpx.Response(200, json={"data": [{"id": "llama"}]})

    wiring = Container(StartupOptions(cwd=str(tmp_path), environ={"HOME": str(tmp_path)}))
    wiring.shared.http_client.override(httpx.AsyncClient(transport=httpx.MockTransport(answer)))

    assert str((await wiring.models.choose_default_model()()).model.ref) == "ollama/llama"
    assert (await wiring.setup.refresh_metadata()(["groq"])).added == ["groq/new"]
