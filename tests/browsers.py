"""Headless browsers, for the tests and the benchmark of the review page."""

import os
import shutil

import pytest

WINDOW = (1280, 720)
_CHROMIUM_FLAGS = (
    *("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"),
    *("disable-background-networking", "disable-component-update"),
)


def start_browser(name):
    """Chromium or Firefox, with a page of the size `WINDOW`. Skips the test if it is missing."""
    webdriver = pytest.importorskip("selenium.webdriver")
    driver = shutil.which({"chromium": "chromedriver", "firefox": "geckodriver"}[name])
    program = shutil.which(f"{name}-esr") or shutil.which(name)
    if not (program and driver):
        pytest.skip(f"needs {name} and its driver")
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.binary_location = program
        options.add_argument("--headless")
        browser = webdriver.Firefox(options, webdriver.FirefoxService(driver))
    else:
        options = webdriver.ChromeOptions()
        options.binary_location = program
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        for flag in (*_CHROMIUM_FLAGS, *(["no-sandbox"] if is_root else [])):
            options.add_argument(f"--{flag}")
        browser = webdriver.Chrome(options, webdriver.ChromeService(driver))
    frame = browser.execute_script("return [outerWidth - innerWidth, outerHeight - innerHeight]")
    browser.set_window_size(WINDOW[0] + frame[0], WINDOW[1] + frame[1])
    return browser


class Page:
    """The review page, as a user handles it."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, address):
        self.browser.get("about:blank")
        self.browser.get(address)
        self.settle()

    def settle(self):
        self.until(lambda: self.count("#viewer[aria-busy=false]"))

    def until(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.browser, 60, poll_frequency=0.02).until(lambda _: condition())

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def count(self, selector):
        return len(self.texts(selector))

    def expect(self, selector, *texts):
        """Wait until the elements of a selector hold these texts."""
        from selenium.common import TimeoutException

        try:
            self.until(lambda: self.texts(selector) == list(texts))
        except TimeoutException:
            assert self.texts(selector) == list(texts)

    def click(self, selector, index=0):
        self.browser.find_elements("css selector", selector)[index].click()

    def press(self, *keys, holding=None):
        actions = self.actions()
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()

    def actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.browser, duration=0)

    def point_at(self, row, col, actions=None):
        """Actions that take the pointer to a place in the photograph."""
        script = """const place = new DOMPoint(arguments[1], arguments[0]);
            const {x, y} = place.matrixTransform(document.getElementById("overlay").getScreenCTM());
            return [Math.round(x), Math.round(y)]"""
        actions = actions or self.actions()
        x, y = self.browser.execute_script(script, float(row), float(col))
        actions.w3c_actions.pointer_action.move_to_location(x, y)
        return actions
