//! Enough of Lua's grammar to tell that a plugin's script can't load. Any doubt lets it pass.

/// With these a script may get its functions from elsewhere, or make up their names.
const INDIRECT: &[&str] =
    &["_ENV", "_G", "dofile", "getfenv", "load", "loadfile", "loadstring", "require", "setfenv"];

/// Why Slurm can't use the script, as the rest of a sentence that starts with its name.
pub fn fault<'a>(text: &str, mut functions: impl Iterator<Item = &'a str>) -> Option<String> {
    // Debian's Slurm embeds Lua 5.1, which doesn't skip one.
    if text.starts_with('\u{feff}') {
        return Some("starts with a byte-order mark (BOM)".into());
    }
    let line = |offset: usize| text[..offset].matches('\n').count() + 1;
    let mut blocks = Blocks::default();
    let (mut mentioned, mut is_indirect) = (Vec::new(), false);
    let (mut offset, mut before) = (0, ["", ""]);
    if text.starts_with('#') {
        offset = text.find('\n').unwrap_or(text.len());
    }
    while offset < text.len() {
        let Some((token, is_code)) = token_at(&text[offset..]) else {
            return Some(format!("has a string or comment on line {} with no end", line(offset)));
        };
        if is_code {
            if !blocks.accept(token, offset) {
                return Some(format!("has an unexpected `{token}` on line {}", line(offset)));
            }
            is_indirect |= INDIRECT.contains(&token);
            if token.starts_with("slurm_") && before != ["local", "function"] {
                mentioned.push(token);
            }
            before = [before[1], token];
        }
        offset += token.len();
    }
    if let Some(&(opener, offset)) = blocks.0.last() {
        return Some(format!("doesn't close the `{opener}` on line {}", line(offset)));
    }
    let missing = functions.find(|name| !is_indirect && !mentioned.contains(name))?;
    Some(format!("doesn't define the global function {missing}"))
}

/// The blocks and brackets that are open, each with its offset.
#[derive(Default)]
struct Blocks<'a>(Vec<(&'a str, usize)>);

impl<'a> Blocks<'a> {
    /// False if `token` closes what isn't open.
    fn accept(&mut self, token: &'a str, offset: usize) -> bool {
        let openers: &[&str] = match token {
            "function" | "if" | "do" | "repeat" | "(" | "{" | "[" => {
                self.0.push((token, offset));
                return true;
            }
            "end" => &["function", "if", "do"],
            "until" => &["repeat"],
            ")" => &["("],
            "}" => &["{"],
            "]" => &["["],
            _ => return true,
        };
        self.0.pop().is_some_and(|(opener, _)| openers.contains(&opener))
    }
}

/// The first token, and whether it is code: no space, comment or string. `None` if it has no end.
fn token_at(text: &str) -> Option<(&str, bool)> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let first = text.chars().next()?;
    let (length, is_code) = if let Some(comment) = text.strip_prefix("--") {
        let length = match long_bracket(comment) {
            Some(close) => comment.find(&close)? + close.len(),
            None => comment.find(['\n', '\r']).unwrap_or(comment.len()),
        };
        (length + 2, false)
    } else if let Some(close) = long_bracket(text) {
        (text.find(&close)? + close.len(), false)
    } else if first == '"' || first == '\'' {
        let mut is_escaped = false;
        let is_close = |c| {
            let closes = c == first && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            closes
        };
        (text[1..].find(is_close)? + 2, false)
    } else if is_word(first) {
        (text.find(|c| !is_word(c)).unwrap_or(text.len()), true)
    } else {
        (first.len_utf8(), !first.is_whitespace())
    };
    Some((&text[..length], is_code))
}

/// For a text that starts with `[==[`, the `]==]` that closes it.
fn long_bracket(text: &str) -> Option<String> {
    let inner = text.strip_prefix('[')?;
    let rest = inner.trim_start_matches('=');
    rest.starts_with('[').then(|| format!("]{}]", &inner[..inner.len() - rest.len()]))
}

#[cfg(test)]
mod tests {
    fn fault(text: &str) -> Option<String> {
        super::fault(text, ["slurm_a"].into_iter())
    }

    #[test]
    fn a_script_that_loads_passes() {
        for text in [
            "#!/usr/bin/lua 'x\nfunction slurm_a() end",
            "slurm_a = function(t) for i = 1, 2 do if t[t[i]] then elseif i then end end end",
            "function slurm_a() repeat until true end --[==[ ]] end ]==] -- it's the end",
            "s = 'end\\'' .. \"\\\\\" .. [[\n( é]] function slurm_a() end",
            "local function slurm_a() end\n_G['slurm_a'] = slurm_a",
            "dofile('/etc/slurm/site.lua')",
        ] {
            assert_eq!(fault(text), None, "{text}");
        }
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        for (text, cause) in [
            ("-- function slurm_a() end: required", "the global function slurm_a"),
            ("local function slurm_a() end", "the global function slurm_a"),
            ("\nfunction slurm_a() if x then end", "close the `function` on line 2"),
            ("function slurm_a()\nf(end", "unexpected `end` on line 2"),
            ("function slurm_a() end\ns = 'é", "on line 2 with no end"),
            ("\u{feff}function slurm_a() end", "BOM"),
        ] {
            assert!(fault(text).is_some_and(|fault| fault.contains(cause)), "{text}");
        }
    }
}
