//! Long lists come in pages, and the benchmark of costs has a row for everything.

#[path = "../../benches/costs/coverage.rs"]
mod coverage;
#[path = "../../benches/costs/rows.rs"]
pub mod rows;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::bridge::{Bridge, HOUR, Setup, id};
use crate::fakes::Platform;
use crate::mcp::Mcp;
use crate::web::person::Person;

fn with_dee() -> Setup {
    Setup::new().only(Platform::Telegram).team("members = ['dee']").toml("[people.dee]")
}

async fn add_task(bridge: &Bridge, title: &str, body: &str) -> Value {
    bridge.agent("coder").post("tasks", json!({"title": title, "body": body})).await.ok()
}

async fn act(bridge: &Bridge, task: &Value, action: &str, body: Value) -> crate::bridge::Answer {
    bridge.agent("coder").post(&format!("/v1/tasks/{}/{action}", id(task)), body).await
}

#[tokio::test(flavor = "multi_thread")]
async fn every_route_command_tool_and_page_has_a_row_in_the_benchmark() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    assert_eq!(coverage::gaps(&bridge, &rows::all()).await, Vec::<String>::new());
    assert_eq!(coverage::gaps(&bridge, &rows::all()[1..]).await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn tasks_come_in_pages_through_the_api_the_tool_and_the_web() {
    let (bridge, long) = (with_dee().start().await, "A long step. ".repeat(4000) + "The end");
    let mut tasks = Vec::new();
    for nth in 0..65 {
        tasks.push(add_task(&bridge, &format!("Task {nth}."), &long).await);
    }
    for action in ["claim", "complete"] {
        act(&bridge, &tasks[0], action, json!({})).await.ok();
    }
    tasks.rotate_left(1);
    let (admin, ids) = (bridge.admin(), |list: &[Value]| Vec::from_iter(list.iter().map(|task| id(task).to_owned())));
    let all = admin.get("/v1/teams/shop/tasks").await.items();
    assert!(ids(&all) == ids(&tasks) && all.iter().all(|task| task["body"] == long));
    admin.get("/v1/teams/shop/tasks?after=7").await.refused(422);

    let (mut mcp, mut listed, mut after) = (Mcp::http(&bridge, "coder"), Vec::new(), Value::Null);
    while listed.is_empty() || !after.is_null() {
        let page = mcp.call("list_tasks", json!({"after": after})).await;
        assert!(page.to_string().len() < 25_000 && page["items"][0]["is_cut"] == true);
        listed.extend(page["items"].as_array().unwrap().clone());
        after = page["next"].clone();
    }
    assert_eq!(ids(&listed), ids(&tasks));
    assert_eq!(mcp.call("list_tasks", json!({"id": id(&tasks[0])})).await["body"], long);

    let dee = Person::named(&bridge, "dee").await;
    let page = dee.open("/tasks").await;
    page.says("To do · 64").says("Task 20.").omits("Task 21.").omits("The end");
    let page = dee.open(&page.link("More to do")).await;
    page.says("Task 21.").omits("Task 20.");
    dee.open(&page.link("Read all of it")).await.says("The end");
    dee.open("/tasks?task=0000000000").await.is(404);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_graph_that_refuses_cycles_is_always_finished_in_order() {
    let (bridge, mut random) = (with_dee().start().await, StdRng::seed_from_u64(1));
    for _ in 0..5 {
        let (mut tasks, mut done, mut refused) = (Vec::new(), Vec::new(), 0);
        for nth in 0..8 {
            tasks.push(add_task(&bridge, &format!("Task {nth}"), "").await);
        }
        for _ in 0..25 {
            let [later, earlier] = [0; 2].map(|_| &tasks[random.random_range(0..8)]);
            refused +=
                usize::from(act(&bridge, later, "depend", json!({"depends_on": [id(earlier)]})).await.status == 422);
        }
        while let next = bridge.agent("coder").post("tasks/next", json!({})).await
            && next.status == 200
        {
            assert!(next.body["depends_on"].as_array().unwrap().iter().all(|id| done.contains(id)));
            done.push(act(&bridge, &next.body, "complete", json!({})).await.ok()["id"].clone());
        }
        assert!(done.len() == 8 && (1..20).contains(&refused), "{} done, {refused} refused", done.len());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_log_goes_straight_to_what_is_asked_for() {
    let bridge = with_dee().start().await;
    let (coder, mut times) = (bridge.agent("coder"), Vec::new());
    let plan = coder.plan("Add checkout", "Soon").await;
    let review = coder.post("escalations", json!({"title": "Which?", "thread": id(&plan)})).await.ok();
    for hour in 0..3 {
        bridge.fire_deadlines_after(HOUR).await;
        times.push(bridge.clock.now().format("%FT%TZ").to_string());
        for nth in 0..10 {
            add_task(&bridge, &format!("Task {hour}.{nth}"), "").await;
        }
    }
    coder.act(&review, "withdraw", json!({})).await.ok();
    let page = async |query: String| bridge.admin().get(&format!("/v1/teams/shop/events?{query}")).await.ok();
    let ends = |page: &Value| {
        Vec::from_iter(
            page["items"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|event| Some(event["text"].as_str()?.rsplit(' ').next()?.to_owned())),
        )
    };
    assert_eq!(ends(&page("last=2&kind=task_added".into()).await), ["2.8", "2.9"]);
    assert!(ends(&page(format!("since={}&limit=5&kind=task_added", times[1])).await).starts_with(&["1.0".into()]));
    let first = page(format!("until={}&limit=100", times[0])).await;
    let past =
        page(format!("until={}&limit=1&after={}", times[0], first["items"].as_array().unwrap().last().unwrap()["seq"]))
            .await;
    assert_eq!(past["next"], past["last"]);
    let log = bridge.run(&format!("log --request {} --last 1", id(&review))).await;
    assert!(log.exits(0).contains("withdrawn") && log.exits(0).lines().count() == 1, "{log:?}");
    for filter in ["--last 0", "--request mistyped"] {
        let ran = bridge.run(&format!("log {filter}")).await;
        assert_eq!((ran.exits(0), ran.stderr.trim()), ("", "No event matches."));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn among_many_teams_the_inbox_has_all_of_ones_own_and_nothing_of_others() {
    let team = |nth| format!("[teams.t{nth}]\napprovers = ['{}']\n", if nth < 30 { "dee" } else { "gus" });
    let bridge = with_dee().toml("[people.gus]").toml(&(0..60).map(team).collect::<String>()).start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let post =
        async |nth: usize, route: &str, body: Value| coder.post(&format!("/v1/teams/t{nth}/{route}"), body).await.ok();
    let version = async || dee.open("/changes").await.html;
    let before = version().await;
    for nth in [3, 29].into_iter().chain(30..60) {
        post(nth, "plans", json!({"title": format!("Plan of t{nth}."), "body": "Soon"})).await;
        post(nth, "notices", json!({"text": format!("Fire in t{nth}."), "priority": "urgent"})).await;
    }
    let inbox = dee.open("/").await;
    inbox
        .says("Plan of t3.")
        .says("Plan of t29.")
        .says("Fire in t3.")
        .says("Acknowledge")
        .says("News")
        .omits("t30")
        .omits("t59");
    let after = version().await;
    post(40, "notices", json!({"text": "Elsewhere"})).await;
    assert!(before != after && after == version().await);
}
