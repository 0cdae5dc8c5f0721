// Run from the folder that holds node_modules: node issuer.mjs PORT CLIENT_ID
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const entry = createRequire(`${process.cwd()}/`).resolve("oidc-provider");
const { default: Provider } = await import(pathToFileURL(entry));
const [port, clientId] = process.argv.slice(2);

const client = {
  client_id: clientId,
  // A native client may use any port on its loopback redirect.
  application_type: "native",
  redirect_uris: ["http://127.0.0.1/auth/callback"],
  grant_types: ["authorization_code", "refresh_token"],
  token_endpoint_auth_method: "none",
};

// The scopes and routes are those of ChatGPT's issuer.
const apiScopes = ["resource.invoke", "chatgpt.tokens.use.direct"];

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [client],
  scopes: ["openid", "profile", "email", "offline_access", ...apiScopes],
  claims: { openid: ["sub"], email: ["email"], profile: ["name"] },
  routes: {
    authorization: "/api/accounts/authorize",
    token: "/api/accounts/oauth/token",
    revocation: "/api/accounts/oauth/revoke",
    jwks: "/.well-known/jwks.json",
  },
  features: {
    revocation: { enabled: true },
    resourceIndicators: { getResourceServerInfo: () => ({ scope: apiScopes.join(" ") }) },
  },
  issueRefreshToken: () => true,
});

provider.listen(Number(port), "127.0.0.1");
