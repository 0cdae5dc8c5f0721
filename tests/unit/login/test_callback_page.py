import httpx

from ama.adapters.oauth.browser import listen
from ama.common.language import translate
from ama.domain.login.attempt import CALLBACK_HOST


async def test_the_browser_gets_a_chinese_page_whole():
    async with (
        listen([0], print, lambda text: translate(text, "zh")) as port,
        httpx.AsyncClient(trust_env=False) as browser,
    ):
        page = await browser.get(f"http://{CALLBACK_HOST}:{port.number}/")
    assert page.text == "这里没有内容。"
