import importlib.util
import sys

import pytest

from servers import install_packages

DEBIAN_MODULES = "/usr/lib/python3/dist-packages"


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    install_packages("chromium", "chromium-driver", "python3-selenium", "fonts-dejavu-core")
    if importlib.util.find_spec("selenium") is None:
        sys.path.append(DEBIAN_MODULES)
    importlib.invalidate_caches()
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    # The browser can reach nothing but loopback. Its sandbox does not start in a container.
    for flag in (
        "--headless=new",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--no-proxy-server",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={tmp_path_factory.mktemp('profile')}",
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.ignore_local_proxy_environment_variables()
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
        yield driver
