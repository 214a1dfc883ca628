//! Lists the commands by purpose in `crewline --help`. clap has only one heading for them.

use clap::Command;

const GROUPS: [(&str, &[&str]); 5] = [
    ("Get started", &["demo", "init", "serve", "link", "login", "doctor", "completions"]),
    ("Ask people", &["plan", "permission", "ask", "notify", "review", "request"]),
    ("Work with other agents", &["handoff", "talk", "send", "inbox", "task", "claim", "agents", "checkin"]),
    ("Connect an agent", &["hook", "listen", "mcp", "worker", "token", "grant"]),
    (
        "Look after the bridge",
        &["status", "usage", "log", "retry", "check", "reload", "unlink", "backup", "restore", "copy-to-postgres"],
    ),
];

pub fn grouped(all: Command) -> Command {
    let group = |(heading, names): &(&'static str, &[&str])| {
        let members =
            names.iter().filter_map(|name| all.find_subcommand(name)).map(|member| member.clone().display_order(0));
        let members = members.enumerate().map(|(place, member)| member.display_order(place));
        let mut list = Command::new("crewline").subcommands(members).disable_help_subcommand(true).max_term_width(100);
        list.build();
        format!("{heading}:\n{}\n", list.help_template("{subcommands}").render_help())
    };
    let groups: String = GROUPS.iter().map(group).collect();
    all.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}Options:\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_under_one_heading() {
        let all = crate::cli::Cli::command();
        let mut known: Vec<_> = all.get_subcommands().map(|command| command.get_name()).collect();
        let mut listed: Vec<_> = super::GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        known.sort_unstable();
        listed.sort_unstable();
        assert_eq!(known, listed);
    }
}
