//! Everything that can be asked of the bridge, each with one typical call.
//!
//! A word like `$PLAN` stands for an id from `world.rs`, which makes a new one for each call where a call uses it up.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Surface {
    /// `METHOD PATH`, and perhaps a JSON body.
    Route,
    /// `METHOD PATH`, and perhaps a form.
    Page,
    /// Its name and its arguments.
    Tool,
    /// A command line.
    Command,
    /// A command in chat.
    Chat,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cost {
    Flat,
    /// It reads the config, which is itself ten times as long, so it is timed without a target.
    ReadsAll,
    /// It does its work without the bridge, or only through the routes that are named.
    Untimed(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub surface: Surface,
    pub call: &'static str,
    pub cost: Cost,
}

const ROUTES: &str = r#"
GET /healthz
GET /readyz
GET /metrics
GET /openapi.json
GET /v1/status
GET /v1/teams
GET /v1/teams/shop/agents
GET /v1/teams/shop/requests?limit=50
GET /v1/teams/shop/requests?limit=20&state=finished&kind=plan
GET /v1/teams/shop/requests?limit=20&agent=tester
GET /v1/teams/shop/requests?limit=20&state=all&q=unheard
GET /v1/requests/$OLD_PLAN
GET /v1/teams/shop/events?limit=100
GET /v1/teams/shop/events?last=5
GET /v1/teams/shop/agents/tester/inbox
GET /v1/teams/shop/agents/tester/work
GET /v1/teams/shop/tasks
GET /v1/teams/shop/tasks?limit=30&brief=true
GET /v1/tasks/$OLD_TASK
GET /v1/teams/shop/claims
GET /v1/teams/shop/grants
GET /v1/teams/shop/sessions
GET /v1/teams/shop/sessions/desk-0/instructions?from=coder
GET /v1/teams/shop/usage
GET /v1/teams/shop/notices/$NOTICE/ring
GET /v1/files/$FILE
GET /v1/checkins
GET /v1/checkins/daily/lineup
GET /v1/checkins/daily/runs
GET /v1/runs/$RUN
GET /v1/tokens
GET /v1/links/$LINK
GET /v1/turns/$TURN
GET /v1/turns/$TURN/next
POST /v1/turns/$TURN/progress {"from": "talker", "activity": "Step $N"}
POST /v1/turns/$LATER_TURN/steer {"from": "talker"}
POST /v1/teams/shop/tasks {"from": "actor", "title": "Measured $N"}
POST /v1/teams/shop/tasks/next {"from": "$OWNER"}
POST /v1/tasks/$TASK/claim {"from": "actor"}
POST /v1/tasks/$CLAIMED/complete {"from": "actor"}
POST /v1/tasks/$CLAIMED/fail {"from": "actor"}
POST /v1/tasks/$CLAIMED/release {"from": "actor"}
POST /v1/tasks/$TASK/depend {"from": "actor", "depends_on": ["$OLD_TASK"]}
POST /v1/teams/shop/claims {"from": "actor", "resource": "new/$N.rs", "ttl": "1s"}
POST /v1/claims/$CLAIM/release {"from": "actor"}
POST /v1/teams/shop/plans {"from": "actor", "title": "Plan $N", "body": "Ship it"}
POST /v1/teams/shop/permissions {"from": "actor", "tool": "publish", "input": {"page": $N}, "scope": "job-$N", "expires_in": "1h"}
POST /v1/teams/shop/escalations {"from": "actor", "title": "Question $N"}
POST /v1/teams/shop/reviews {"from": "actor", "title": "Review $N", "body": "Read it", "reviewers": ["tester"]}
POST /v1/teams/shop/calls {"from": "actor", "to": "tester", "text": "Ready for $N?"}
POST /v1/teams/shop/handoffs {"from": "actor", "to": "tester", "task": "Test $N", "context": "c", "inputs": "i", "expected_output": "e"}
POST /v1/teams/shop/alerts {"groupKey": "disk", "alerts": [{"status": "firing", "labels": {"alertname": "Disk"}}]}
POST /v1/requests/$PLAN/revise {"from": "actor", "body": "Ship $N"}
POST /v1/requests/$PLAN/comment {"from": "actor", "text": "Note $N"}
POST /v1/requests/$PLAN/withdraw {"from": "actor"}
POST /v1/teams/shop/notices {"from": "actor", "text": "Shipped $N"}
POST /v1/teams/shop/messages {"from": "$SENDER", "recipient": "tester", "content": "Hello $N"}
POST /v1/teams/shop/agents/tester/inbox/ack {"ids": ["$MAIL"]}
POST /v1/teams/shop/files?name=log.txt "Line $N"
POST /v1/teams/shop/sessions/desk-0 {"from": "coder", "event": "prompted", "at": "$NOW", "folder": "/work", "text": "Step $N"}
POST /v1/checkins/$CHECKIN/runs {"force": true}
POST /v1/grants/$GRANT/revoke {}
POST /v1/tokens {"team": "shop"}
POST /v1/tokens/$TOKEN/revoke {}
POST /v1/logins {"person": "eve"}
POST /v1/links {"team": "shop"}
POST /v1/retry {}
"#;

const PAGES: &str = "
GET /
GET /changes
GET /assets/live.js
GET /requests/$OLD_PLAN
GET /files/$FILE
GET /files/$FILE/text
GET /diffs/$DIFF
GET /threads?team=shop
GET /threads?team=shop&q=unheard
GET /tasks?team=shop
GET /agents?team=shop
GET /sessions?team=shop
GET /checkins?team=shop
GET /usage?team=shop
GET /runs/$RUN
GET /log?team=shop
GET /log?team=shop&q=unheard
GET /log
GET /log.csv?team=shop&thread=$OLD_PLAN
GET /grants?team=shop
GET /delivery
GET /account
GET /login/$SIGN_IN
POST /login/$SIGN_IN
POST /requests/$PLAN action=approve&revision=1
POST /permissions action=approve&tick=$PERMISSION
POST /tasks?team=shop task=$FREE_TASK&move=Done
POST /agents?team=shop agent=quick&text=Hello+$N
POST /checkins?team=shop mute=quick&length=1h
POST /grants?team=shop grant=$GRANT
POST /acknowledge notice=$NOTICE
POST /away for=1h
POST /oncall rota=duty&off=yes
POST /delivery?team=shop
POST /account
";

const TOOLS: &str = r#"
list_agents {}
list_tasks {}
read_inbox {"from": "tester"}
wait_for_request {"id": "$OLD_PLAN", "wait": 0.01}
submit_plan {"title": "Plan $N", "body": "Ship it", "wait": 0}
ask_human {"title": "Question $N", "wait": 0}
talk_to {"to": "tester", "text": "Ready for $N?", "wait": 0}
handoff {"to": "tester", "task": "Test $N", "context": "c", "inputs": "i", "expected_output": "e"}
request_review {"title": "Review $N", "body": "Read it", "reviewers": ["tester"]}
act_on_request {"id": "$PLAN", "action": "withdraw"}
notify {"text": "Shipped $N"}
send_message {"from": "$SENDER", "recipient": "tester", "content": "Hello $N"}
add_task {"title": "Measured $N"}
act_on_task {"id": "$TASK", "action": "claim"}
claim_resource {"resource": "new/$N.rs", "ttl": "1s"}
"#;

const COMMANDS: &str = r#"
log --last 5
log --since 30d --last 5
log --since $RECENTLY --until $LATELY
log --request $OLD_PLAN
status
usage
agents
grant list
token list
task list
task add --as actor 'Measured $N'
claim --as actor new/$N.rs --ttl 1s
request show $OLD_PLAN
request list --limit 20
inbox --as tester
checkin list
plan submit --as actor --title 'Plan $N' --body 'Ship it'
ask submit --as actor 'Question $N'
review submit --as actor --title 'Review $N' --body 'Read it' --reviewers tester
talk --as actor quick 'Ready for $N?'
handoff --as actor --to tester --task 'Test $N' --context c --inputs i --expected-output e
notify --as actor 'Shipped $N'
send --as $SENDER --to tester 'Hello $N'
login eve
retry
"#;

const CHAT: &str = "
/pending
/status
/tasks
/agents
/sessions
/grants
/usage
/oncall
/whoami
/help
/diff
/testpage
/login
/link 12345678
/new /work Tidy up
/task Measured $N
/done $FREE_TASK
/tell tester Hello $N
/ask quick Hello $N
/stop quick
/checkin $CHECKIN force
/remember quick Be brief
/forget quick
/mute quick off
/away off
/quiet off
/pause
/resume
";

const READING_ALL: [(Surface, &str); 2] = [(Surface::Route, "POST /v1/reload {}"), (Surface::Command, "reload")];

const WITHOUT_THE_BRIDGE: [&str; 8] =
    ["demo", "init", "check", "completions", "doctor", "backup", "restore", "copy-to-postgres"];

const THROUGH_ROUTES: [(Surface, &str, &str); 9] = [
    (Surface::Command, "serve", "start-up is in the benchmark `load`"),
    (Surface::Command, "link", "/v1/links and /v1/reload"),
    (Surface::Command, "unlink", "/v1/reload"),
    (Surface::Command, "permission", "/permissions, and it waits"),
    (Surface::Tool, "permission_prompt", "/permissions, and it waits"),
    (Surface::Command, "hook", "/sessions and /permissions"),
    (Surface::Command, "listen", "/instructions"),
    (Surface::Command, "worker", "/work and /v1/turns"),
    (Surface::Command, "mcp", "the tools"),
];

pub fn all() -> Vec<Row> {
    use Surface::{Chat, Command, Page, Route, Tool};
    let lists = [(Route, ROUTES), (Page, PAGES), (Tool, TOOLS), (Command, COMMANDS), (Chat, CHAT)];
    let flat =
        lists.into_iter().flat_map(|(surface, list)| list.trim().lines().map(move |call| (surface, call, Cost::Flat)));
    flat.chain(READING_ALL.map(|(surface, call)| (surface, call, Cost::ReadsAll)))
        .chain(
            WITHOUT_THE_BRIDGE
                .map(|call| (Command, call, Cost::Untimed("it works on files, or on the database itself"))),
        )
        .chain(THROUGH_ROUTES.map(|(surface, call, why)| (surface, call, Cost::Untimed(why))))
        .map(|(surface, call, cost)| Row { surface, call, cost })
        .collect()
}
