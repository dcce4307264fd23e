"""The English that the judgement rests on. Run tools/fit_lasting.py after changing any of it.

Apostrophes are left out, since many people leave them out. An underscore joins a phrase.
"""

SHORTHAND = {"u": "you", "ur": "your", "r": "are", "pls": "please", "plz": "please", "w": "with"}
# What may come before a sentence really starts.
FILLERS = """
    ok okay also and but so oh btw fyi please kindly actually yeah yes um well hey right just
    basically seriously personally honestly plus then now anyway again nope ugh lol hmm sorry
"""
# A sentence that opens so is meant to last, whatever else it has.
FORMULAS = """
    from_now_on going_forward in_future we_decided_on weve_decided we_have_decided we_settled_on
    weve_settled_on weve_agreed
"""
# The part that a word plays. Any other word is known by its ending.
PARTS = {
    "the": "the",
    "a": "a an some another",
    "this": "this that these those thats",
    "it": "it its them they theyre",
    "all": "all every each any everything anything everyone anyone nobody nothing",
    "i": "i im ive id ill",
    "me": "me us",
    "we": "we weve wed",
    "were": "were",
    "our": "our my",
    "you": "you your youre youve youll",
    "is": "is are am be isnt arent",
    "was": "was wasnt werent did didnt had been got",
    "has": "has have hasnt havent",
    "must": "must mustnt should shouldnt shall needs ought may",
    "can": "can could would will cant cannot wont couldnt wouldnt",
    "dont": "dont do avoid stop quit refrain",
    "not": "not no doesnt without",
    "always": "always never ever only allways",
    "if": "if when whenever before after unless once where wherever",
    "wh": "what why how which who whats does",
    "in": "in on at into under from with by via through over of about as",
    "for": "for",
    "to": "to",
    "and": "and or but then",
    "so": "so because since otherwise",
    "lets": "lets let",
    "use": "use prefer favour favor stick default keep follow treat assume leave ask reach",
    "goes": "go goes live lives belong belongs stay stays get gets come comes means uses requires",
    "task": """add fix create build implement refactor rename remove delete update change move
        convert replace revert undo show find look see try investigate debug open close push pull
        merge rebase generate draft rewrite swap switch port migrate bump upgrade install set start
        finish continue retry rerun redo compare list summarise summarize plot export extract split
        wire hook clean tidy drop disable enable restart deploy review dig figure work take turn
        allow accept teach serve declare deprecate return store cache mark pin rework audit document
        record configure enforce design prepare remind compute send print scaffold sketch translate
        increase reduce sort resize expose support handle""",
    "do": "make write run put give tell explain check commit call read include mention be",
}
# Wordings that say one thing, so that what is learned of one holds for the others.
CUES = {
    "onward": """from_now_on from_now from_here_on going_forward moving_forward in_future henceforth
        in_the_future for_the_future from_this_point from_today starting_now starting_today onwards
        all_future for_good permanent permanently next_time future_reference future forever
        ever_again later_sessions long_term here_on_out from_here""",
    "general": """as_a_rule general_rule in_general generally by_default as_standard as_a_habit
        a_habit every_single whenever_you time_you anytime_you wherever in_every in_all on_all
        for_all for_any for_every in_any for_anything for_everything in_everything on_every across
        everywhere throughout across_the_board anywhere no_exceptions without_exception in_all_cases
        at_all_times where_possible where_you_can if_possible in_doubt full_stop period routinely
        consistently regardless no_matter matter_of_course the_norm project_wide repo_wide under_no
        no_circumstances unless_i not_just_this applies_to goes_for non_negotiable""",
    "always": "always allways never ever",
    "recurring": "every_time each_time any_time anytime whenever",
    "symptom": "whenever_i time_i when_i whenever_the time_the when_the when_it if_the if_it",
    "drill": "when_you if_you before_you after_you before_any before_every after_every before_each",
    "product": """user users customer customers admin admins button page screen form field fields
        dialog modal click clicks tap player enemy enemies chart column rows row header""",
    "every": "every each all any anything everything nobody no_one anyone everyone",
    "new": "for_new all_new any_new every_new anything_new in_new new_code",
    "home": """this_project this_repo this_codebase this_team this_app this_product this_company
        this_repository our_team our_company our_codebase our_repos our_code our_projects all_our
        around_here whole_project my_projects my_repos the_codebase our_lab our_stack our_apps
        this_shop this_org we_do how_we way_we in_our""",
    "policy": """habit routine norm law mandated obliged strict strictly our_approach rule rules
        policy convention conventions standard standards principle guideline house_style our_style
        style_guide standing practice baseline requirement mandatory source_of_truth canonical
        deliberate deliberately on_purpose intentional by_design compliance legal minimum
        official""",
    "decided": """settles concluded choosing ruled mandated stays outcome all_in made_up decided
        decision agreed settled ruled_out standardised standardized standardise standardize
        standardising standardizing going_with sticking stick_with staying chose chosen picked opted
        landed_on locked_in went_with committed_to final finalised finalized voted off_the_table
        adopting adopted rejected our_pick our_choice in_the_end verdict consensus signed_off
        made_the_call well_be_using were_using were_dropping were_moving were_keeping were_not
        were_switching we_wont""",
    "taste": """prefer preference preferred i_like i_dont_like i_hate i_dislike cant_stand id_rather
        would_rather a_fan keen_on i_expect i_care i_value bothers annoys drives_me pet_peeve
        sick_of tired_of i_find favour favor appreciate important_for important_to i_always i_never
        i_usually i_tend for_me with_me helps_me i_use i_work im_a im_not_a i_am_a im_new we_like
        we_prefer""",
    "want": "i_want i_need id_like i_would i_dont_want we_need we_want",
    "norm": "must mustnt should shouldnt has_to have_to needs_to need_to is_to are_to required",
    "banned": """banned forbidden prohibited not_allowed allowed off_limits hands_off no_go
        acceptable unacceptable no_more frozen reserved avoid steer_clear refrain not_to may_not
        without_asking without_my without_telling is_out are_out discouraged deprecated""",
    "we_do": """we_use we_dont we_do_not we_never we_always we_only we_keep we_follow we_write
        we_call we_run we_deploy we_pin we_name we_store we_treat we_support we_ship we_target""",
    "contrast": ",_not ,_never rather_than instead_of and_not ,_no over ,_dont but_never",
    "only": "only",
    "changed": """no_longer anymore any_more these_days nowadays moved_to has_moved switched
        migrated retired renamed_to changed_to replaced took_over decommissioned is_gone we_dropped
        correction is_now are_now now_, upgraded_to moved_off""",
    "aside": """fyi btw by_the_way heads_up for_reference for_the_record so_you_know keep_in_mind
        bear_in_mind worth_knowing note_that remember dont_forget reminder gotcha lesson""",
    "again": """told_you many_times last_time third_time you_keep you_tend stop quit enough_with
        keep_doing""",
    "conduct": """commit commits committing pr prs pull_request pull_requests branches merging
        ask_me asking tell_me check_with approval explain explanations answers replies responses
        summaries comments docstrings naming names named dependencies libraries messages style
        spelling english concise terse jargon emoji emojis apologise apologize tone formatting snake
        case camelcase indentation secrets production prod""",
    "passing": """for_now for_the_moment at_the_moment this_task this_time this_once right_now today
        tonight tomorrow yesterday temporarily yet this_morning this_afternoon this_week last_night
        while_we while_im while_were this_session this_chat this_conversation for_a_bit for_a_sec
        meantime this_one that_one an_exception one_off time_being""",
    "moment": """until temporary ago currently a_minute an_hour later quick quickly throwaway
        prototype demo asap for_this hurry so_far just at_present spike experiment""",
    "past": """we_used_to i_used_to last_job last_company old_job previous_role back_then
        at_one_point was_going original_plan old_policy""",
    "pointing": """this_task this_ticket this_pr this_file this_function this_test this_case
        this_script this_branch this_fix this_change this_run this_page this_screen this_bug
        that_file that_function that_test that_line that_change the_other the_last the_first
        the_second the_same the_rest above below attached there here line""",
    "trouble": """fails failed failing broken broke crash crashes crashed crashing throws hangs bug
        error wrong still slow missing stuck weird seems looks happens happening returns returning
        doesnt_work isnt_working not_working getting shows showing flaky timeout sometimes twice
        blank empty null undefined keeps""",
    "unsure": """maybe perhaps might what_if suppose imagine wonder wondering wondered not_sure
        probably i_think i_guess ideally im_thinking was_thinking considering havent_decided
        cant_decide undecided someday some_point if_we would_have lets_say pretend hypothetically
        possibly leaning tempted""",
    "hearsay": """prefers most_teams says said say claims according_to apparently thinks i_read
        i_heard people their he she suggested recommended recommend argues recommends wrote saying
        arguing""",
    "rework": """instead_of rather_than even_though even_if even_when without_breaking same_way
        same_as make_it make_that make_them make_the make_every make_all fix_it fix_that""",
    "purpose": "so_that so_i so_we so_it and_see and_tell and_then and_show make_sure ensure",
    "thanks": "thanks thank ty great nice perfect cool looks_good sounds_good go_ahead",
}
