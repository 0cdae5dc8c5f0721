"""Both flavors' OAuth endpoints, with OpenAI's rules."""

import base64
import hashlib
import json
import re
import secrets
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import parse_qsl, urlencode

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.relay.rejection import Rejection, require
from tests.support.relay.server import Server

CODEX_CLIENT = "app_EMoamEEZ73f0CkXaXp7hrann"
REGISTRAR = "dynamic_agent_client"
RESOURCE = "https://api.openai.com/v1"
ACCOUNT_ID = "acct-0001"
EMAIL = "tester@example.com"
USER_CODE = "ABCD-1234"
SCOPES = {
    "codex": "openid profile email offline_access",
    "siwc": "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct",
}
_HOST_ID = r"urn:uuid:[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"


@cache
def signing_key(name):
    private = rsa.generate_private_key(65537, 2048)
    return jwt.PyJWK(jwt.algorithms.RSAAlgorithm.to_jwk(private, as_dict=True))


def challenge_of(verifier):
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


@dataclass
class Grant:
    flavor: str
    client_id: str
    asked: dict = field(default_factory=dict)
    refresh_token: str = ""
    is_live: bool = True


class Issuer:
    """Script it through the attributes that `__init__` sets first."""

    def __init__(self):
        self.callback = {}  # changes to the callback's query; None removes a field
        self.claims = {}  # changes to the id_token
        self.reply = {}  # changes to the token reply; None removes a field
        self.key_id = "first"
        self.forged_with = None  # signs with this key, under `key_id`
        self.refresh_faults = deque()  # (status, body) in place of the next refreshes
        self.before_rotation = self.after_rotation = lambda: None
        self.pending_polls = deque()  # statuses in place of the next polls
        self.poll_interval = "0.01"
        self.device_enabled = True
        self.revoke_status = 200
        self.codex_ports = {1455, 1457}

        self.rejections, self.authorizations, self.secrets, self.clients = [], [], [], []
        self.refreshes = self.revocations = 0
        self.access_tokens = {}
        self._codes, self._refresh_tokens, self._devices = {}, {}, set()
        self._lock = threading.RLock()

    def __enter__(self):
        self._server = Server(self._answer)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        return self

    def __exit__(self, *_):
        self._server.stop()

    def entry(self, flavor, expires_in_s=3600):
        """A login for auth.json, as if the user had signed in earlier."""
        grant = Grant(flavor, CODEX_CLIENT if flavor == "codex" else self._register())
        tokens = self._issue(grant)
        return {
            "type": "oauth",
            "flavor": flavor,
            "accessToken": tokens["access_token"],
            "refreshToken": tokens["refresh_token"],
            "expiresAt": round((time.time() + expires_in_s) * 1000),
            "clientId": grant.client_id,
            "issuer": self.url,
            "accountId": ACCOUNT_ID,
        }

    def is_current(self, refresh_token):
        with self._lock:
            grant = self._refresh_tokens[refresh_token]
            return grant.is_live and grant.refresh_token == refresh_token

    def _answer(self, request, exchange):
        routes = {
            "GET /.well-known/openid-configuration": self._discovery,
            "GET /.well-known/jwks.json": self._keys,
            "GET /api/accounts/authorize": lambda r: self._authorize("siwc", r.query),
            "GET /oauth/authorize": lambda r: self._authorize("codex", r.query),
            "POST /api/accounts/oauth/token": lambda r: self._token("siwc", r),
            "POST /oauth/token": lambda r: self._token("codex", r),
            "POST /api/accounts/oauth/revoke": lambda r: self._revoke(_form(r)),
            "POST /oauth/revoke": lambda r: self._revoke(_json(r)),
            "POST /api/accounts/deviceauth/usercode": lambda r: self._device(_json(r)),
            "POST /api/accounts/deviceauth/token": lambda r: self._poll(_json(r)),
        }
        try:
            answer = routes[f"{request.method} {request.path}"](request)
        except KeyError as missing:
            self.rejections.append(f"{request.path}: no {missing}")
            answer = 400, {"error": "invalid_request"}
        except Rejection as no:
            self.rejections.append(no.message)
            code = no.code or "invalid_request"
            answer = (
                no.status,
                {"error": {"code": code} if request.path == "/oauth/token" else code},
            )
        exchange.send(*answer)

    def _discovery(self, _):
        return 200, {
            "issuer": self.url,
            "jwks_uri": f"{self.url}/.well-known/jwks.json",
            "revocation_endpoint": f"{self.url}/api/accounts/oauth/revoke",
        }

    def _keys(self, _):
        to_jwk = jwt.algorithms.RSAAlgorithm.to_jwk
        keys = [
            to_jwk(signing_key(name).key.public_key(), as_dict=True) | {"kid": name, "alg": "RS256"}
            for name in sorted({"first", self.key_id})
        ]
        return 200, {"keys": keys}

    def _authorize(self, flavor, query):
        self.authorizations.append(query)
        require(query["response_type"] == "code" and query["state"], "response_type or state")
        require(query["code_challenge_method"] == "S256", "PKCE must be S256")
        require(query["scope"] == SCOPES[flavor], "wrong scope")
        redirect = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/auth/callback", query["redirect_uri"])
        require(redirect, "unregistered redirect")
        answer = {"state": query["state"]}
        if flavor == "codex":
            require(query["client_id"] == CODEX_CLIENT, "unknown client", "invalid_client")
            require(int(redirect[1]) in self.codex_ports, "unregistered port")
            flags = (query["id_token_add_organizations"], query["codex_cli_simplified_flow"])
            require(flags == ("true", "true") and query["originator"], "codex parameters")
        else:
            require(re.fullmatch(_HOST_ID, query["ext_agent_host_id"]), "malformed host id")
            require(query["resource"] == RESOURCE and query["nonce"], "resource or nonce")
            registers = query["client_id"] == REGISTRAR
            require(registers == ("agent_name_hint" in query), "the name hint is for registering")
            require(registers or query["client_id"] in self.clients, "unknown client")
            answer |= {"client_id": self._register()} if registers else {}
        answer["code"] = self._code(
            Grant(flavor, answer.get("client_id", query["client_id"]), query)
        )
        location = f"{query['redirect_uri']}?{urlencode(_changed(answer, self.callback))}"
        return 302, "", {"location": location}

    def _token(self, flavor, request):
        is_json = request.headers["content-type"] == "application/json"
        fields = _json(request) if is_json else _form(request)
        is_refresh = fields["grant_type"] == "refresh_token"
        require(is_json == (flavor == "codex" and is_refresh), "wrong encoding")
        require(fields["client_id"] != REGISTRAR, "use the issued client", "invalid_client")
        require(fields.get("resource") == (RESOURCE if flavor == "siwc" else None), "resource")
        require("scope" not in fields and "client_secret" not in fields, "forbidden field")
        return self._refresh(flavor, fields) if is_refresh else self._exchange(flavor, fields)

    def _exchange(self, flavor, fields):
        require(fields["grant_type"] == "authorization_code", "unknown grant type")
        grant = self._codes.pop(fields["code"], None)
        require(grant, "the code is unknown or spent", "invalid_grant")
        require((grant.flavor, grant.client_id) == (flavor, fields["client_id"]), "wrong client")
        require(fields["redirect_uri"] == grant.asked["redirect_uri"], "another redirect")
        self.secrets.append(fields["code_verifier"])
        require(challenge_of(fields["code_verifier"]) == grant.asked["code_challenge"], "PKCE")
        return 200, self._issue(grant)

    def _refresh(self, flavor, fields):
        if self.refresh_faults:
            return self.refresh_faults.popleft()
        self.before_rotation()
        with self._lock:
            grant = self._refresh_tokens[fields["refresh_token"]]
            require(
                (grant.flavor, grant.client_id) == (flavor, fields["client_id"]), "wrong client"
            )
            require(grant.is_live, "the grant has ended", "refresh_token_invalidated")
            grant.is_live = grant.refresh_token == fields["refresh_token"]
            require(grant.is_live, "the refresh token was reused", "refresh_token_reused")
            self.refreshes += 1
            tokens = self._issue(grant)
        self.after_rotation()
        return 200, tokens

    def _revoke(self, fields):
        grant = self._refresh_tokens[fields["token"]]
        require(fields["token_type_hint"] == "refresh_token", "wrong hint")
        require(fields["client_id"] == grant.client_id, "wrong client", "invalid_client")
        if self.revoke_status == 200:
            grant.is_live = False
            self.revocations += 1
        return self.revoke_status, ""

    def _device(self, fields):
        require(fields == {"client_id": CODEX_CLIENT}, "unknown client")
        if not self.device_enabled:
            return 404, {"detail": "Not Found"}
        self._devices.add(device_id := self._secret("device"))
        return 200, {
            "device_auth_id": device_id,
            "user_code": USER_CODE,
            "interval": self.poll_interval,
        }

    def _poll(self, fields):
        require(fields["device_auth_id"] in self._devices, "unknown device")
        require(fields["user_code"] == USER_CODE, "wrong user code")
        if self.pending_polls:
            return self.pending_polls.popleft(), {}
        verifier = self._secret("verifier")
        proof = {"code_challenge": challenge_of(verifier)}
        asked = proof | {"redirect_uri": f"{self.url}/deviceauth/callback"}
        code = self._code(Grant("codex", CODEX_CLIENT, asked))
        return 200, proof | {"authorization_code": code, "code_verifier": verifier}

    def _register(self):
        self.clients.append(f"oaiapp_{len(self.clients) + 1}")
        return self.clients[-1]

    def _code(self, grant):
        self._codes[code := self._secret("code")] = grant
        return code

    def _secret(self, kind):
        self.secrets.append(secret := f"{kind}-{secrets.token_urlsafe(24)}")
        return secret

    def _issue(self, grant):
        expiry = {"exp": int(time.time()) + 3600}
        claims = expiry | {"iss": self.url, "aud": grant.client_id, "sub": "user-1"}
        if grant.flavor == "codex":
            auth = {"chatgpt_account_id": ACCOUNT_ID, "chatgpt_plan_type": "plus"}
            claims["https://api.openai.com/auth"] = auth
            claims["https://api.openai.com/profile"] = {"email": EMAIL}
            extra = {}  # Its lifetime is only in the access token.
        else:
            claims |= {"email": EMAIL, "nonce": grant.asked.get("nonce")}
            extra = {"expires_in": 3600, "scope": SCOPES["siwc"], "earliest_refresh_at": "soon"}
        key = signing_key(self.forged_with or self.key_id)
        id_token = jwt.encode(_changed(claims, self.claims), key, "RS256", {"kid": self.key_id})
        secret = jwt.PyJWK({"kty": "oct", "k": "k" * 44})
        access_token = jwt.encode(expiry | {"jti": secrets.token_hex()}, secret)
        self.secrets += [id_token, access_token]
        self.access_tokens[access_token] = grant
        grant.refresh_token = self._secret("refresh")
        self._refresh_tokens[grant.refresh_token] = grant
        tokens = {"access_token": access_token, "refresh_token": grant.refresh_token}
        return _changed(tokens | {"id_token": id_token, "token_type": "Bearer"} | extra, self.reply)


def _changed(values, changes):
    return {name: value for name, value in (values | changes).items() if value is not None}


def _form(request):
    require(request.headers["content-type"] == "application/x-www-form-urlencoded", "not a form")
    return dict(parse_qsl(request.raw.decode()))


def _json(request):
    require(request.headers["content-type"] == "application/json", "not JSON")
    return json.loads(request.raw)
