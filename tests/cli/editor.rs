//! `moai-loop lsp`, in headless Neovim.

use std::io::Write;

use crate::support::{Project, eventually};

/// `expect(file, lines)` waits until the file's diagnostics are exactly these, as `LINE:CODE`.
const PRELUDE: &str = r#"
local client = vim.lsp.start({cmd = {"moai-loop", "lsp", arg[1]}, root_dir = vim.fn.getcwd()}, {attach = false})
local function open(file)
  vim.cmd.edit(file)
  vim.lsp.buf_attach_client(0, client)
end
local function expect(file, wanted)
  local seen
  local function holds()
    local found = vim.tbl_map(function(one) return (one.lnum + 1) .. ":" .. one.code end, vim.diagnostic.get(vim.fn.bufadd(file)))
    table.sort(found)
    seen = table.concat(found, " ")
    return seen == wanted
  end
  assert(vim.wait(120000, holds), file .. " has [" .. seen .. "], not [" .. wanted .. "]")
end
"#;

fn edit(project: &Project, flag: &str, script: &str) {
    project.write("../edit.lua", format!("{PRELUDE}{script}"));
    project.try_sh(&format!("nvim --headless --clean -n -l ../edit.lua {flag}")).exits(0);
}

#[test]
fn it_shows_what_other_servers_cannot_and_offers_safe_fixes() {
    let project = project!("nvim", "pytest", "ty", "ruff").python();
    project.change("ralph.yaml = ralph: {loop: {completion: {coverage_threshold: 10}}} ;; src/app/core.py += \n\ndef old():\n    return 1\n");
    let project = project.committed().trusted();
    project.change("src/app/core.py: def add => import os\ndef add ;; src/app/core.py: a + b => a - b ;; src/app/core.py += \n\ndef new(text: str) -> int:\n    breakpoint()\n    return 'é'\n");
    let script = r#"
        open("tests/test_core.py")
        open("src/app/core.py")
        expect("tests/test_core.py", "5:tests")
        expect("src/app/core.py", "11:coverage 11:py-breakpoint")
        vim.lsp.buf.code_action({apply = true})
        assert(vim.wait(120000, function() return vim.fn.getline(1) ~= "import os" end), "no fix was offered")
        vim.cmd("%s/a - b/a + b/ | write")
        expect("tests/test_core.py", "")
    "#;
    edit(&project, "", script);
    assert!(project.read("src/app/core.py").starts_with("def add"));
}

#[test]
fn it_follows_a_loop() {
    let project = project!("nvim", "pytest", "ty").python();
    project.replace("src/app/core.py", "a + b", "a - b");
    let script = r#"
        open("tests/test_core.py")
        vim.fn.system("moai-loop")
        expect("tests/test_core.py", "5:tests")
        vim.fn.system("sed -i 's/== 3/== -1/' tests/test_core.py; moai-loop")
        expect("tests/test_core.py", "4:test-changes")
    "#;
    edit(&project, "--loop-only", script);
}

#[test]
fn it_ends_when_it_is_told_to_though_its_input_stays_open() {
    let project = project!();
    let mut server = project.spawn("lsp --loop-only");
    let mut input = server.stdin.take().unwrap();
    let exit = r#"{"jsonrpc":"2.0","method":"exit"}"#;
    write!(input, "Content-Length: {}\r\n\r\n{exit}", exit.len()).unwrap();
    eventually("its end", || server.try_wait().unwrap().is_some());
}
