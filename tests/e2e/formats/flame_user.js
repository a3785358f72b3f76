// Added to a flame graph by the browser test: uses it as a person would, and notes what is seen.
{
  const seen = [];
  const all = Array.from(document.querySelectorAll("#frames > svg"));
  const nameOf = (element) => element.querySelector("text").textContent;
  const named = (name) => all.find((element) => nameOf(element) === name);
  const pixels = (element) => element.querySelector("rect").getBoundingClientRect().width;
  const shares = (...names) =>
    names.map((name) => Math.round((100 * pixels(named(name))) / pixels(all[0])));
  const send = (name, type) =>
    named(name).querySelector("rect").dispatchEvent(new MouseEvent(type, { bubbles: true }));
  const search = (text) => {
    const box = document.getElementById("search");
    box.value = text;
    box.dispatchEvent(new Event("input"));
    return document.getElementById("matched").textContent;
  };

  seen.push("names " + all.map(nameOf).sort().join("|"));
  seen.push("start " + shares("parse", "scan", "render"));
  send("parse", "click");
  seen.push("zoomed " + shares("main", "parse", "scan", "render"));
  document.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
  seen.push("reset " + shares("parse", "scan", "render"));
  seen.push("regex " + search("pars.|scan"), "plain " + search("alert("));
  for (const element of all) send(nameOf(element), "mouseover");
  send("scan", "mouseover");
  seen.push("details " + document.getElementById("details").textContent);
  seen.push("colours " + ["parse", "render"].map((name) => getComputedStyle(named(name).querySelector("rect")).fill));
  seen.push("elements " + document.querySelectorAll("script, img, b").length);
  document.documentElement.setAttribute("data-seen", encodeURIComponent(seen.join("\n")));
}
