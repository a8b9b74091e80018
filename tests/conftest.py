import os
import shutil
import signal
from urllib.parse import urlsplit

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_if_skipped_in_ci((yield))


def failed_if_skipped_in_ci(report):
    """CI has all that the tests need, so a skip there would hide a test that no longer runs."""
    if report.skipped and os.environ.get("CI", "").lower() == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True, scope="session")
def own_surroundings(tmp_path_factory):
    """No test reads or writes the developer's caches or MLflow server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.delenv("GRIDSEARCH_DATA", raising=False)
        yield


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_reaches_commands():
    """A shell's background job ignores Ctrl-C, and the commands that tests start would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def browser_page():
    """A page in the system's Chromium, with the lists `errors` and `outside` (requests that were blocked)."""
    from playwright.sync_api import sync_playwright

    arguments = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=arguments, chromium_sandbox=os.geteuid() != 0
        )
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        page.errors, page.outside = [], []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))

        def keep_inside(route):
            if urlsplit(route.request.url).hostname in (None, "127.0.0.1"):
                route.continue_()
            else:
                page.outside.append(route.request.url)
                route.abort()

        page.route("**/*", keep_inside)
        yield page
        browser.close()
