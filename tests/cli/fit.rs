use crate::{Scratch, in_project, number};

#[test]
fn the_published_points_give_the_published_ceiling_and_ridge() {
    let scratch = Scratch::new();
    scratch.write("published.csv", std::fs::read(in_project("examples/published-speedups.csv")).unwrap());
    let found = scratch.run("fit published.csv --format json").json();
    assert!((335.0..355.0).contains(&number(&found["fit"]["ceiling"]["value"])));
    assert!((4.9..5.7).contains(&number(&found["fit"]["ridge"]["value"])));
    assert!(found["fit"]["O"].is_null() && found["goodness"]["gpu"]["worst_batch"] == 32);
    scratch.run("fit published.csv").ok().says("B = 32").says("O, a and b cannot be told apart");
    assert!(scratch.chart_text("plots/fit/speedup.svg").contains("ridge"));
}

#[test]
fn a_table_as_a_spreadsheet_saves_it_gives_the_model_and_advice() {
    let rows = [1.0, 2.0, 4.0, 8.0, 8.0, 64.0]
        .map(|batch| format!("{batch};{};{};{}\r\n", 4e-3 * batch, 5e-3 + 1e-3 * batch, 0.1 * batch));
    let scratch = Scratch::new();
    scratch.write(
        "t.csv",
        format!(
            "\u{feff}My timings\r\n Batch ;CPU_s;GPU_s;naive_s\r\n{}\r\n",
            rows.concat().replace('.', ",")
        ),
    );
    let found = scratch.run("fit t.csv --combos 1280 --startup 3 --format json").json();
    let figures = [
        &found["fit"]["O"]["value"],
        &found["fit"]["a"]["value"],
        &found["fit"]["b"]["value"],
        &found["decomposition"]["algorithm"],
    ];
    for (found, truth) in figures.into_iter().zip([5e-3, 4e-3, 1e-3, 25.0]) {
        assert!((number(found) / truth - 1.0).abs() < 1e-9);
    }
    scratch
        .run("fit t.csv --combos 1280 --startup 3")
        .ok()
        .says("pays off from a batch size of 2")
        .says("wins over cpu from 1,015 combos");
}

#[test]
fn a_ceiling_beyond_the_data_is_called_out() {
    let scratch = Scratch::new();
    scratch.write("flat.csv", "batch,cpu_s,gpu_s\n1,1,5.1\n2,2,5.0\n4,4,5.05\n8,8,4.9\n");
    scratch
        .run("fit flat.csv --combos 100")
        .ok()
        .says("the ceiling is unresolved")
        .says("batch sizes up to 2048");
    assert!(scratch.chart_text("plots/fit/speedup.svg").contains("ceiling: unresolved"));
}

#[test]
fn a_gpu_time_that_does_not_grow_gets_a_warning_and_no_forecast() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "batch,cpu_s,gpu_s\n1,0.001,2e-5\n8,0.008,2e-5\n64,0.064,2e-5\n");
    scratch.run("fit t.csv --combos 1000000").ok().says("Verdict: none").says("synchronise");
    let advice = scratch.run("fit t.csv --combos 1000000 --format json").json()["advice"].take();
    assert!(advice["engines"].as_array().unwrap().iter().map(|it| &it["engine"]).eq(&["cpu"]));
    assert!(advice["gpu_wins_from"].is_null());
}

#[test]
fn unusable_tables_are_refused() {
    for (table, cause) in [
        ("batch,cpu_s,gpu_s\n1,1,1\n2,2,1\n2,2,1\n", "too few batch sizes"),
        ("batch,cpu_s\n1,1\n2,2\n4,4\n", "needs the columns"),
        ("batch,cpu_s,gpu_s\n1,1,1\n2,2,0\n4,4,1\n", "line 3: gpu_s is 0"),
        ("batch,cpu_s,gpu_s\n1,1,1\n2.5,2,1\n4,4,1\n", "line 3: batch must be a whole number"),
    ] {
        let scratch = Scratch::new();
        scratch.write("t.csv", table);
        scratch.run("fit t.csv").fails(1, cause);
    }
}
