//! Texts, and exactly what is sent for them.

use insta::assert_snapshot;

use super::{DISCORD, TELEGRAM};
use crate::domain::UserId;
use crate::text::{Line, Text, clip, reveal};

const PLAN: &str = "\
# Move the *orders* table
Free space is < 8% & falling.
Ask @ana_ops, or see [the runbook](https://wiki.example/db_ops).

1. Back up
   - **all** of `orders_*`
2. ~~Drop~~ Rename

- [x] tested
- [ ] announced

| Host | Rows |
|------|-----:|
| db1  | 40   |

> Careful
> > really

```sql
select 1 < 2;
```
";

fn plain(markdown: &str) -> String {
    Text::markdown(markdown).to_plain()
}

fn parts(text: &Text, room: usize) -> Vec<String> {
    text.split(TELEGRAM, TELEGRAM.limit.length - room).iter().map(Text::to_plain).collect()
}

#[test]
fn a_plan_on_telegram() {
    assert_snapshot!(Text::markdown(PLAN).render(TELEGRAM), @r#"
    <b># Move the </b><b><i>orders</i></b><b> table</b>
    Free space is &lt; 8% &amp; falling.
    Ask <code>@ana_ops</code>, or see the runbook (https://wiki.example/db_ops).

    1. Back up
       - <b>all</b> of <code>orders_*</code>
    2. <s>Drop</s> Rename

    - ☑ tested
    - ☐ announced

    <b>Host</b> │ <b>Rows</b>
    db1 │ 40

    &gt; Careful
    &gt; &gt; really

    <pre><code class="language-sql">select 1 &lt; 2;</code></pre>
    "#);
}

#[test]
fn a_plan_on_discord() {
    assert_snapshot!(Text::markdown(PLAN).render(DISCORD), @r"
    **\# Move the** ***orders*** **table**
    Free space is < 8% & falling.
    Ask @ana\_ops, or see the runbook (<https://wiki.example/db_ops>).

    1\. Back up
       \- **all** of `orders_*`
    2\. ~~Drop~~ Rename

    \- ☑ tested
    \- ☐ announced

    **Host** │ **Rows**
    db1 │ 40

    \> Careful
    \> > really

    ```sql
    select 1 < 2;
    ```
    ");
}

#[test]
fn a_saved_file_reads_like_a_clean_one() {
    let saved = format!("\u{FEFF}{}", PLAN.replace('\n', "\r\n"));
    assert_eq!(Text::markdown(&saved).render(TELEGRAM), Text::markdown(PLAN).render(TELEGRAM));
}

#[test]
fn what_markdown_would_hide_is_written_out() {
    for (source, shown) in [
        ("a <!-- drop it --> <b>b</b>", "a <!-- drop it --> <b>b</b>"),
        ("<details>\ndrop it\n</details>", "<details>\ndrop it\n</details>"),
        ("[docs](https://x.example \"drop it\")", "[docs](https://x.example \"drop it\")"),
        ("[https://a.example](https://b.example)", "https://a.example (https://b.example)"),
        ("[https://a.example](https://a.example) <https://b.example>", "https://a.example <https://b.example>"),
        ("![drop it](https://x.example/a.png)", "🖼 drop it (https://x.example/a.png)"),
        ("a\n\n[//]: # (drop it)\n[//]: # (twice)", "a\n\n[//]: # (drop it)\n[//]: # (twice)"),
        ("```sh drop it\nls\n```", "sh drop it\nls"),
        ("|a|\n|-|\n|b|drop it|", "a\n|b|drop it|"),
        ("|a|b|c|\n|-|-|-|\n||d|\n|e|", "a │ b │ c\n │ d\ne"),
        ("1. a\n500. b", "1. a\n500. b"),
        ("a&#x202E;b&#10;c", "a&#x202E;b&#10;c"),
        ("rm logs/*/old/* and __init__.py, 2*3*4, ~a~", "rm logs/*/old/* and __init__.py, 2*3*4, ~a~"),
    ] {
        assert_eq!(plain(source), shown);
    }
}

#[test]
fn marks_that_may_be_the_text_stay() {
    for source in [
        "- a\n* b\n1) c\n> d\n>= 5\n---\n* * * * * job",
        "# rm -rf data\n\n# PermitRootLogin yes\nPort 22",
        "Port 22\n\n# PasswordAuthentication no\n\n# Port 2222\n\n# 0 3 * * * /opt/backup.sh",
        "## PasswordAuthentication no\n\n## 0 3 * * * backup\n\n## listen 80\n\n## Include /etc/ssh/extra",
        "handlers[0](request)",
        "```",
        "~~~~\n~~~~",
    ] {
        assert_eq!(plain(source), source);
    }
    for (source, sent) in [
        ("## Steps\n\n# Risks\n\nNone", "<b>Steps</b>\n\n<b># Risks</b>\n\nNone"),
        ("LIKE '_test_' OR '*test*' OR '%_a_%'", "LIKE '_test_' OR '*test*' OR '%_a_%'"),
        ("'***a***' or 'b *c*' in **Bo**'s", "'***a***' or 'b *c*' in <b>Bo</b>'s"),
        ("Run `rm -r a`, then `ls`", "Run <code>rm -r a</code>, then <code>ls</code>"),
        ("kill `cat pid`\nday=`date`", "kill `cat pid`\nday=`date`"),
        ("~~`make`~~", "~~<code>make</code>~~"),
        ("Swap:\n- *a*\n+ _a_", "Swap:\n<pre><code class=\"language-diff\">- *a*\n+ _a_</code></pre>"),
        ("if a:\n\tb(*c*)", "<pre>if a:\n        b(*c*)</pre>"),
        ("  ```\n- a\n - b\n  ```", "<pre>- a\n - b</pre>"),
        ("```\n a\n ```\n-b\n```", "<pre> a\n ```\n-b</pre>"),
        ("1. a\n\n   *b*\n   ```\n   c\n   ```", "1. a\n\n   <i>b</i>\n<pre>c</pre>"),
        ("```\na\n```\nor:\n```\nb\n```", "<pre>a</pre>\nor:\n<pre>b</pre>"),
        ("hosts:\n- a\n- *b*", "<pre>hosts:\n- a\n- *b*</pre>"),
        ("**Then**\n  a = 1", "<b>Then</b>\n<pre>  a = 1</pre>"),
        ("Risk: *low*\nSteps:\n- api: *stop*", "Risk: <i>low</i>\nSteps:\n- api: <i>stop</i>"),
    ] {
        assert_eq!(Text::markdown(source).render(TELEGRAM), sent);
    }
    assert_eq!(plain("~~Drop~~ `a`"), "~~Drop~~ `a`");
}

#[test]
fn discord_escapes_what_would_act_and_little_else() {
    for (written, sent) in [
        ("@everyone <@&1> <t:1>", r"\@everyone \<\@&1> \<t:1>"),
        ("-# small ||spoiler||", r"\-# small \|\|spoiler\|\|"),
        ("2001:db8:100::1", r"2001\:db8\:100::1"),
        ("[a](b)", r"\[a](b)"),
        ("#4 is a - b | c > d, ~5 (v3.1)!", "#4 is a - b | c > d, ~5 (v3.1)!"),
        ("(https://a.example/b_(c)_d).", "(<https://a.example/b_(c)_d>)."),
    ] {
        assert_eq!(Text::from(Line::new().plain(written)).render(DISCORD), sent);
    }
}

#[test]
fn a_username_calls_nobody_even_without_markup() {
    let text = Text::markdown("@ana a@b.example https://a.example/@ben");
    assert_eq!(text.render(TELEGRAM), "<code>@ana</code> a@b.example https://a.example/@ben");
    assert_eq!(text.to_plain(), "@\u{2060}ana a@b.example https://a.example/@ben");
}

#[test]
fn mentions() {
    let text = Text::from(Line::new().mention("A<na", UserId(5.into())).plain(",\r\nsee this"));
    assert_eq!(text.render(TELEGRAM), r#"<a href="tg://user?id=5">A&lt;na</a>, see this"#);
    assert_eq!(text.render(DISCORD), "<@5>, see this");
    assert_eq!(text.mentions(), [UserId(5.into())]);
    let quiet = text.without_mentions();
    assert_eq!(quiet.mentions(), []);
    assert_eq!(quiet.to_plain(), "A<na, see this");
}

#[test]
fn secrets_are_gone_before_anything_is_parsed_or_cut() {
    crate::secrets::remember("kettle-*on*-hob");
    assert_eq!(plain("a kettle-*on*-hob b"), "a [redacted] b");
    assert_eq!(plain(r"a kettle-\*on\*-hob b"), "a [redacted] b");
    assert_eq!(Text::verbatim("kettle-*on*-hob", None).to_plain(), "[redacted]");
    assert_eq!(clip("kettle-*on*-hob", 8), "[redact…");
}

#[test]
fn hidden_characters_are_named_and_needed_ones_kept() {
    for kept in
        ["👩🏽‍💻 ❤️‍🔥 🏳️‍🌈 ⚠️ 1️⃣", "🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}", "می\u{200C}روم", "क्\u{200D}ष"]
    {
        assert_eq!(reveal(kept), kept);
    }
    assert_eq!(reveal("a\u{200D}b\u{202E}\u{1B}\r\u{3164}"), "a⟨U+200D⟩b⟨U+202E⟩⟨U+001B⟩⟨U+000D⟩⟨U+3164⟩");
    assert_eq!(reveal("🏴\u{E0072}\u{E006D}\u{E007F}"), "🏴⟨U+E0072⟩⟨U+E006D⟩⟨U+E007F⟩");
    assert_eq!(reveal("⚠\u{FE0F}\u{FE0F}"), "⚠\u{FE0F}⟨U+FE0F⟩");
}

#[test]
fn a_clip_keeps_graphemes_whole() {
    assert_eq!(clip(" a\n b ", 3), "a b");
    assert_eq!(clip("ab🇫🇷cd", 4), "ab…");
}

#[test]
fn first_lines_pass_over_blank_ones() {
    let text = Text::markdown("a\n\nb\n\nc");
    let (start, more) = text.first_lines(2);
    assert_eq!((start.to_plain().as_str(), more), ("a\n\nb", true));
    assert!(!text.first_lines(3).1);
}

#[test]
fn breaks_fall_between_blocks_then_lines_then_words_then_graphemes() {
    let (a, b, c) = ("a".repeat(55), "b".repeat(30), "c".repeat(30));
    let split = |source: String| parts(&Text::markdown(&source), 100);
    assert_eq!(split(format!("{a}\n\n{b}\n{c}")), [a.clone(), format!("{b}\n{c}")]);
    assert_eq!(split(format!("{a}\n{b} {c}")), [a.clone(), format!("{b} {c}")]);
    assert_eq!(split(format!("{a} {b} {c}")), [format!("{a} {b} "), c]);
    assert!(split("👩‍👩‍👧".repeat(40)).iter().all(|part| part.replace("👩‍👩‍👧", "").is_empty()));
}

#[test]
fn a_shortened_text_uses_its_room() {
    let text = Text::markdown(&format!("Title\n\n{}", "word ".repeat(2000)));
    for platform in [TELEGRAM, DISCORD] {
        let (short, cut) = text.shortened(platform, 100);
        assert!(cut && short.to_plain().ends_with("word …"));
        assert!(short.size(platform) > platform.limit.length - 120);
    }
}

#[test]
fn too_many_entities_do_not_fit_telegram() {
    assert!(Text::markdown(&"`a` ".repeat(100)).fits(TELEGRAM));
    assert!(!Text::markdown(&"`a` ".repeat(101)).fits(TELEGRAM));
}
