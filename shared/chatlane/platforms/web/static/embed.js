// Puts the chat on a site: <script src="https://bot.example/embed.js" defer></script>
// The page runs in a frame, which is loaded when it is first opened.
(() => {
  const script = document.currentScript;
  const page = new URL(`./?site=${encodeURIComponent(location.origin)}`, script.src);
  const label = script.dataset.label ?? "Chat with us";

  // A shadow root keeps the site's styles out, and an adopted sheet passes a strict CSP.
  const host = document.createElement("chatlane-chat");
  const root = host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    :host { all: initial; }
    button, iframe { position: fixed; right: 20px; z-index: 2147483000; border: 0; }
    button {
      bottom: 20px; padding: 14px 22px; border-radius: 28px; cursor: pointer;
      font: 600 15px/20px system-ui, sans-serif; color: #fff; background: var(--chatlane-color, #4f5bd5);
      box-shadow: 0 6px 20px #0004;
    }
    button:focus-visible { outline: 2px solid var(--chatlane-color, #4f5bd5); outline-offset: 3px; }
    iframe {
      bottom: 20px; width: 400px; height: min(680px, 100dvh - 40px); border-radius: 18px;
      color-scheme: light dark; background: Canvas; box-shadow: 0 0 0 1px #8883, 0 14px 48px #0004;
    }
    @media (max-width: 520px), (max-height: 480px) {
      iframe { inset: 0; width: 100%; height: 100dvh; border-radius: 0; }
    }
  `);
  root.adoptedStyleSheets = [sheet];

  const button = Object.assign(document.createElement("button"), { textContent: label });
  const frame = Object.assign(document.createElement("iframe"), { title: label, hidden: true, allow: "clipboard-write" });
  root.append(button, frame);

  function show(isOpen) {
    frame.hidden = !isOpen;
    button.hidden = isOpen;
    (isOpen ? frame : button).focus();
  }

  button.onclick = () => {
    if (!frame.src) frame.src = page;
    show(true);
  };
  addEventListener("message", ({ source, data }) => {
    if (source === frame.contentWindow && data === "chatlane:close") show(false);
  });
  if (document.body) document.body.append(host);
  else addEventListener("DOMContentLoaded", () => document.body.append(host));
})();
