"""What a person does and sees on the page."""

import re

from playwright.sync_api import expect


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def shown(page):
    """The position of the row on the screen, once there is one."""
    expect(page.locator(".sheet")).to_have_attribute("data-row", re.compile(r"\d"))
    return int(page.locator(".sheet").get_attribute("data-row"))


def answer(page, *keys):
    row = shown(page)
    press(page, *keys)
    return row


def saved(page, server, state="All saved"):
    expect(page.locator("#saving")).to_have_text(state)
    return {each["row"]: (each["label"], each["note"]) for each in server.get("history", limit=200)["entries"]}
