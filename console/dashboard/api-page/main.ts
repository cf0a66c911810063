// The page on which the REST API is read and tried. Swagger UI draws it from the console's OpenAPI document.
import "./page.css";

interface Outgoing {
  headers: Record<string, string>;
}

declare const SwaggerUIBundle: (options: object) => unknown;

SwaggerUIBundle({
  domNode: document.getElementById("api"),
  // Relative to the page, so that the console works under any path.
  url: new URL("../api/v1/openapi.json", location.href).href,
  // Otherwise the document's address may be sent to swagger.io, for a badge.
  validatorUrl: null,
  deepLinking: true,
  tryItOutEnabled: true,
  // Colouring a page of thousands of messages would hold the tab up.
  syntaxHighlight: false,
  requestInterceptor(request: Outgoing): Outgoing {
    // With the login cookie, the console takes a change only if it has this header.
    if (!request.headers.Authorization) request.headers["X-Edgeseal"] = "1";
    return request;
  },
});
