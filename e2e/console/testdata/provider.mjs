// An identity provider on loopback. It prints its URL, then reads the console's redirect URI.
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";

const groups = { dana: ["acme-staff"], eli: ["acme-staff"], olga: ["acme-staff", "sre"], mia: ["acme-staff"], gus: ["globex-staff", "sre"] };

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
// By another name than the console's, so that the browser takes it for another site.
const issuer = `http://localhost:${server.address().port}`;
console.log(issuer);
const input = createInterface({ input: process.stdin }).on("close", () => process.exit());
const [redirectURI] = await once(input, "line");

const provider = new Provider(issuer, {
  clients: [{ client_id: "console", client_secret: "the console's secret", redirect_uris: [redirectURI], id_token_signed_response_alg: "ES256" }],
  jwks: { keys: [generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" })] },
  pkce: { required: () => true },
  claims: { openid: ["sub", "amr"], groups: ["groups"] },
  conformIdTokenClaims: false,
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, groups: groups[sub] }) }),
  renderError: (ctx, problem) => { ctx.body = JSON.stringify(problem); },
  async loadExistingGrant({ oidc }) {
    const grant = new provider.Grant({ clientId: "console", accountId: oidc.session.accountId });
    grant.addOIDCScope("openid groups");
    await grant.save();
    return grant;
  },
});

const rest = provider.callback();
server.on("request", async (request, response) => {
  if (request.url === "/favicon.ico") return response.end();
  if (!request.url.startsWith("/interaction/")) return rest(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end(`<form method="post" id="provider"><input name="login"><input name="code"><button>Sign in</button></form>`);
  }
  const form = new URLSearchParams(await text(request));
  const login = { accountId: form.get("login"), amr: form.get("code") ? ["pwd", "otp"] : ["pwd"] };
  await provider.interactionFinished(request, response, { login }, { mergeWithLastSubmission: false });
});
console.log("ready");
