from docs.refresh import PAGES, refreshed

for page in PAGES:
    if (text := refreshed(page)) != page.read_text("utf-8"):
        page.write_text(text, "utf-8")
        print(f"wrote {page.name}")
