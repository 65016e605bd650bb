"""Where the app is reached."""

import ipaddress

import streamlit as st


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_exposed() -> bool:
    """Whether anyone but this computer is meant to reach the app, directly or through a proxy."""
    return not all(map(is_loopback, [st.get_option("server.address"), *st.get_option("server.allowedHosts")]))


def base_path() -> str:
    """What every path of the app starts with: nothing, or such as `/liftplan`."""
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")


def own_host() -> str:
    """The name by which this computer reaches the app."""
    address = st.get_option("server.address")
    return "127.0.0.1" if address in (None, "0.0.0.0", "::") else address


def own_link() -> str:
    scheme, host = "https" if st.get_option("server.sslCertFile") else "http", own_host()
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{st.get_option('server.port')}{base_path()}/"
